#include "common/formats/appender.h"

#define MEBIBYTE ((gsize)1024 * 1024)
#define DEFAULT_ROWS ((gsize)1024 * 1024)
#define MOST_VALUE_SIZE (128 * MEBIBYTE)
#define MOST_TEXT_SIZE (64 * MEBIBYTE)

enum { LEAST_CAPACITY = 64, GROWTH = 4, SMALL_DICTIONARY = 1024 };

FlowAppender *flow_appender_new(FlowSchema *schema, FlowDevice *host, gint64 batch_rows) {
  FlowAppender *appender = g_malloc0(sizeof(FlowAppender) + schema->n_fields * sizeof(FlowAppenderColumn));
  appender->schema = flow_schema_ref(schema);
  appender->host = host;
  gsize row_size = 0;
  for (guint i = 0; i < schema->n_fields; i++) {
    appender->columns[i].size = flow_type_size(schema->fields[i].type);
    row_size += appender->columns[i].size;
    if (schema->fields[i].type == FLOW_TYPE_STRING)
      appender->columns[i].dictionary = flow_dictionary_new();
  }
  gsize default_rows = MIN(DEFAULT_ROWS, 1 + MOST_VALUE_SIZE / MAX(row_size, 1));
  appender->most_rows = batch_rows ? batch_rows : (gint64)default_rows;
  appender->most_text_size = batch_rows ? G_MAXSIZE : MOST_TEXT_SIZE;
  return appender;
}

static void release_storage(FlowAppender *appender) {
  for (guint i = 0; i < appender->schema->n_fields; i++) {
    g_clear_pointer(&appender->columns[i].values, flow_storage_unref);
    g_clear_pointer(&appender->columns[i].validity, flow_storage_unref);
  }
  appender->capacity = 0;
}

void flow_appender_free(FlowAppender *appender) {
  release_storage(appender);
  for (guint i = 0; i < appender->schema->n_fields; i++)
    g_clear_pointer(&appender->columns[i].dictionary, flow_dictionary_unref);
  flow_schema_unref(appender->schema);
  g_free(appender);
}

static gboolean enlarge(FlowStorage **storage, gsize size, GError **error) {
  FlowStorage *larger = flow_storage_new_host(size, error);
  if (!larger)
    return FALSE;
  if (*storage) {
    memcpy(larger->data, (*storage)->data, (*storage)->size);
    flow_storage_unref(*storage);
  }
  *storage = larger;
  return TRUE;
}

/* Rows are valid until they are set to null. */
static gboolean enlarge_validity(FlowAppenderColumn *column, gint64 capacity, GError **error) {
  gsize old_size = column->validity ? column->validity->size : 0;
  if (!enlarge(&column->validity, flow_bitmap_size(capacity), error))
    return FALSE;
  memset(column->validity->data + old_size, 0xFF, column->validity->size - old_size);
  return TRUE;
}

gboolean flow_appender_grow(FlowAppender *appender, GError **error) {
  gint64 wanted = appender->capacity ? GROWTH * appender->capacity : appender->last_batch_rows + LEAST_CAPACITY;
  gint64 capacity = MIN(wanted, appender->most_rows);
  for (guint i = 0; i < appender->schema->n_fields; i++) {
    FlowAppenderColumn *column = &appender->columns[i];
    if (!enlarge(&column->values, capacity * column->size + sizeof(FlowScalar), error) ||
        (column->validity && !enlarge_validity(column, capacity, error)))
      return FALSE;
  }
  appender->capacity = capacity;
  return TRUE;
}

/* A small set of strings is carried over whole, so that it soon holds every key and is shared from then on. Of a large
 * one only this batch's strings are, so that unique ids cost no more memory as the stream goes on. */
static void replace_dictionary(FlowAppender *appender, FlowAppenderColumn *column) {
  g_autoptr(FlowDictionary) old = g_steal_pointer(&column->dictionary);
  column->dictionary = flow_dictionary_new();
  column->is_shared = FALSE;
  guint32 size = flow_dictionary_size(old);
  if (size <= SMALL_DICTIONARY + appender->last_batch_rows / 4 && flow_dictionary_bytes(old) <= MOST_TEXT_SIZE / 4) {
    for (guint32 code = 0; code < size; code++)
      flow_dictionary_add_from(column->dictionary, old, code);
    return;
  }
  guint32 *codes = (guint32 *)column->values->data;
  for (gint64 row = 0; row < appender->rows; row++)
    codes[row] = flow_dictionary_add_from(column->dictionary, old, codes[row]);
}

void flow_appender_set_string(FlowAppender *appender, guint index, const char *text, gsize length) {
  FlowAppenderColumn *column = &appender->columns[index];
  guint32 code = 0;
  if (column->is_shared && !flow_dictionary_find(column->dictionary, text, length, &code))
    replace_dictionary(appender, column);
  if (!column->is_shared)
    code = flow_dictionary_add(column->dictionary, text, length);
  flow_appender_set(appender, index, (FlowScalar){.u = code});
  appender->text_size += length;
}

gboolean flow_appender_set_null(FlowAppender *appender, guint index, GError **error) {
  FlowAppenderColumn *column = &appender->columns[index];
  if (!column->validity && !enlarge_validity(column, appender->capacity, error))
    return FALSE;
  column->validity->data[appender->rows / 8] &= ~(1U << appender->rows % 8);
  flow_appender_set(appender, index, (FlowScalar){0});
  return TRUE;
}

void flow_appender_drop_row(FlowAppender *appender) {
  for (guint i = 0; i < appender->schema->n_fields; i++)
    if (appender->columns[i].validity)
      appender->columns[i].validity->data[appender->rows / 8] |= 1U << appender->rows % 8;
}

FlowBatch *flow_appender_take(FlowAppender *appender, GError **error) {
  if (!appender->capacity && !flow_appender_grow(appender, error))
    return NULL;
  g_autofree FlowColumn *columns = g_new(FlowColumn, appender->schema->n_fields);
  for (guint i = 0; i < appender->schema->n_fields; i++) {
    FlowAppenderColumn *column = &appender->columns[i];
    columns[i] = (FlowColumn){.values = column->values, .validity = column->validity, .dictionary = column->dictionary};
    /* Nulls hold code 0, which must be safe to look up. */
    if (column->dictionary && flow_dictionary_size(column->dictionary) == 0)
      flow_dictionary_add(column->dictionary, "", 0);
    column->is_shared = TRUE;
  }
  FlowBatch *batch =
      flow_batch_new_stored(appender->schema, appender->host, columns, appender->rows, appender->first_row);
  release_storage(appender);
  appender->first_row += appender->rows;
  appender->last_batch_rows = appender->rows;
  appender->rows = 0;
  appender->text_size = 0;
  return batch;
}
