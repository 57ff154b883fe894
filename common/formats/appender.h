/* Builds host batches a row at a time: reserve a row, set each of its columns, then keep it or drop it. */
#pragma once

#include "common/batch/batch.h"

#include <string.h>

G_BEGIN_DECLS

typedef struct {
  gsize size; /* of a value */
  FlowStorage *values;
  FlowStorage *validity; /* NULL until the first null */
  FlowDictionary *dictionary;
  gboolean is_shared; /* an earlier batch has the dictionary, so it must not change */
} FlowAppenderColumn;

typedef struct {
  FlowSchema *schema;
  FlowDevice *host;
  gint64 first_row, rows, capacity, last_batch_rows;
  gint64 most_rows;
  gsize text_size, most_text_size;
  FlowAppenderColumn columns[];
} FlowAppender;

/* With `batch_rows` of 0, a batch has about a million rows, or fewer if they are wide. */
FlowAppender *flow_appender_new(FlowSchema *schema, FlowDevice *host, gint64 batch_rows);
void flow_appender_free(FlowAppender *appender);

gboolean flow_appender_grow(FlowAppender *appender, GError **error);

static inline gboolean flow_appender_reserve_row(FlowAppender *appender, GError **error) {
  return appender->rows < appender->capacity || flow_appender_grow(appender, error);
}

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static inline void flow_appender_set(FlowAppender *appender, guint index, FlowScalar value) {
  /* A narrow value spills into rows that are not written yet, which saves a branch on its size. */
  FlowAppenderColumn *column = &appender->columns[index];
  memcpy(column->values->data + appender->rows * column->size, &value, sizeof value);
}

void flow_appender_set_string(FlowAppender *appender, guint index, const char *text, gsize length);
gboolean flow_appender_set_null(FlowAppender *appender, guint index, GError **error);

static inline void flow_appender_keep_row(FlowAppender *appender) {
  appender->rows++;
}
void flow_appender_drop_row(FlowAppender *appender);

static inline gboolean flow_appender_is_full(const FlowAppender *appender) {
  return appender->rows == appender->most_rows || appender->text_size > appender->most_text_size;
}

/* The rows kept since the last batch, which may be none. row() goes on from where that batch ended. */
FlowBatch *flow_appender_take(FlowAppender *appender, GError **error);

G_END_DECLS
