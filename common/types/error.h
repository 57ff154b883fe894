/* The project's one error domain. Messages are whole sentences for users; the element's name is added at the edge. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define FLOW_ERROR (flow_error_quark())

typedef enum {
  FLOW_ERROR_EXPRESSION, /* syntax, names and types in an expression */
  FLOW_ERROR_SETTING,    /* any other property value */
  FLOW_ERROR_DATA,       /* malformed input */
  FLOW_ERROR_NOT_FOUND,  /* a file that does not exist */
  FLOW_ERROR_READ,
  FLOW_ERROR_WRITE,
  FLOW_ERROR_MEMORY, /* out of memory, or past a stated limit */
  FLOW_ERROR_DEVICE, /* a GPU that is missing or has failed */
  FLOW_ERROR_STACK,  /* too little is left of a thread's stack */
} FlowError;

GQuark flow_error_quark(void);

/* Sets `error` and returns FALSE. */
gboolean flow_fail(GError **error, FlowError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

G_END_DECLS
