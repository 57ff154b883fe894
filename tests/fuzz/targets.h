/* The fuzz targets. Each takes any bytes, and aborts if the code that reads them breaks a promise. */
#pragma once

#include <glib.h>

typedef struct {
  const char *name; /* also of its seeds and its dictionary */
  void (*run)(const char *name, const guint8 *data, gsize size);
} FlowFuzzTarget;

/* The last has no name. */
extern const FlowFuzzTarget flow_fuzz_targets[];

void flow_fuzz_expression(const char *name, const guint8 *data, gsize size);
void flow_fuzz_settings(const char *name, const guint8 *data, gsize size);
void flow_fuzz_format(const char *name, const guint8 *data, gsize size);

/* A call gives either a result or an error. Clears the error, and returns `has_succeeded`. */
gboolean flow_fuzz_check_outcome(gboolean has_succeeded, GError **error);
