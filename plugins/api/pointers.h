/* Columns that an application gives by their addresses. */
#pragma once

#include "plugins/api/lease.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  gboolean is_set; /* for the next buffer */
  const guint8 *values, *validity;
  gsize stride;

  /* Of a string column, from buffer to buffer. */
  FlowDictionary *dictionary;
  FlowArray codes; /* for each of the application's codes, the dictionary's */
  guint32 n_strings;
} FlowPointers;

gboolean flow_pointers_set(FlowPointers *column, const FlowField *field, gconstpointer values, gssize stride,
                           gconstpointer validity, GError **error);
gboolean flow_pointers_set_strings(FlowPointers *column, const FlowField *field, const char *const *strings,
                                   FlowStream *stream, GError **error);
void flow_pointers_clear(FlowPointers *column);

/* Fills in a lease that has rows, from the pointers of all its columns. */
void flow_pointers_lend(const FlowPointers *columns, FlowLease *lease);

G_END_DECLS
