#include "kernels/operators/exchange/parcel.h"

#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/operators/exchange/cargo.h"
#include "kernels/operators/joining/feed.h"

#include <string.h>

/* A dictionary goes whole if it is this small, or has this many rows for each string. */
enum { FEW_STRINGS = 64, ROWS_A_STRING = 8 };
#define MOST_HEAD_BYTES ((gsize)1 << 30)

typedef struct {
  gint64 values;        /* in bytes */
  gint64 validity;      /* in bits; -1 if no row is null */
  gsize strings, after; /* in the head: for each code, a guint32 length and the bytes */
} Place;

typedef struct {
  gint64 rows, first_row;
  gsize n_places; /* one more than the columns if row() is stored */
  Place places[];
} Head;

void flow_parcel_clear(FlowParcel *parcel) {
  g_clear_pointer(&parcel->head, g_bytes_unref);
  g_clear_pointer(&parcel->body, flow_storage_unref);
}

/* Packing */

static FlowColumn column_of(const FlowBatch *cargo, guint index) {
  FlowColumn column = {0};
  gboolean is_stored = flow_batch_get_column(cargo, index, &column);
  g_assert(is_stored);
  return column;
}

/* The widest values come first and bitmaps last, so all are aligned with no padding. */
static FlowStorage *join_columns(const FlowBatch *cargo, Head *head, FlowStream *stream, GError **error) {
  g_autofree FlowSpan *spans = g_new(FlowSpan, 2 * head->n_places);
  guint count = 0;
  gint64 size = 0;
  for (gint64 width = sizeof(gint64); width > 0; width /= 2) {
    for (guint i = 0; i < head->n_places; i++) {
      if ((gint64)flow_type_size(cargo->schema->fields[i].type) != width)
        continue;
      FlowColumn column = column_of(cargo, i);
      head->places[i].values = size;
      spans[count++] = (FlowSpan){column.values, column.offset, head->rows * width};
      size += head->rows * width;
    }
  }
  for (guint i = 0; i < head->n_places; i++) {
    FlowColumn column = column_of(cargo, i);
    gint64 shift = column.validity_offset % 8;
    head->places[i].validity = column.validity ? 8 * size + shift : -1;
    if (column.validity) {
      spans[count] = (FlowSpan){column.validity, column.validity_offset / 8, (shift + head->rows + 7) / 8};
      size += (gint64)spans[count++].size;
    }
  }
  return flow_stream_backend(stream)->concatenate(stream, spans, count, error);
}

static gboolean needs_thinning(const FlowDictionary *dictionary, gint64 rows) {
  return dictionary && flow_dictionary_size(dictionary) > MAX(FEW_STRINGS, rows / ROWS_A_STRING);
}

static gboolean needs_host(const FlowBatch *cargo) {
  for (guint i = 0; i < cargo->schema->n_fields; i++)
    if (needs_thinning(cargo->dictionaries[i], cargo->view.rows))
      return TRUE;
  return FALSE;
}

static gboolean bring_to_host(FlowParcel *parcel, FlowStream *stream, GError **error) {
  g_autoptr(FlowStorage) source = g_steal_pointer(&parcel->body);
  parcel->body = flow_cpu_memory_new((gint64)source->size, 1, error);
  return parcel->body && flow_stream_backend(stream)->download(stream, 1, &source, &source->size,
                                                               (void *[]){parcel->body->data}, error);
}

static void write_string(GString *head, const FlowDictionary *dictionary, guint32 code) {
  gsize length = 0;
  const char *text = flow_dictionary_get(dictionary, code, &length);
  guint32 short_length = (guint32)length;
  g_string_append_len(head, (const char *)&short_length, sizeof short_length);
  g_string_append_len(head, text, (gssize)length);
}

/* Renumbers the codes where they lie, and writes only the strings in use. A null's code may be anything. */
static void write_used_strings(GString *head, const FlowDictionary *dictionary, guint8 *body, Place place,
                               gint64 rows) {
  g_autofree guint32 *codes_after = g_new0(guint32, flow_dictionary_size(dictionary));
  guint32 *codes = (guint32 *)(body + place.values);
  guint32 count = 0;
  for (gint64 row = 0; row < rows; row++) {
    if (place.validity >= 0 && !flow_bitmap_get(body, place.validity + row)) {
      codes[row] = 0;
      continue;
    }
    if (!codes_after[codes[row]]) {
      write_string(head, dictionary, codes[row]);
      codes_after[codes[row]] = ++count;
    }
    codes[row] = codes_after[codes[row]] - 1;
  }
}

static void write_strings(GString *head, const FlowBatch *cargo, guint index, FlowStorage *body, Place *place) {
  const FlowDictionary *dictionary = cargo->dictionaries[index];
  place->strings = head->len;
  if (needs_thinning(dictionary, cargo->view.rows))
    write_used_strings(head, dictionary, body->data, *place, cargo->view.rows);
  else
    for (guint32 code = 0; dictionary && code < flow_dictionary_size(dictionary); code++)
      write_string(head, dictionary, code);
  place->after = head->len;
}

gboolean flow_parcel_pack(FlowParcel *parcel, const FlowBatch *cargo, guint n_columns, gsize least_on_device,
                          FlowStream *stream, GError **error) {
  gsize head_size = sizeof(Head) + cargo->schema->n_fields * sizeof(Place);
  g_autofree Head *head = g_malloc0(head_size);
  *head = (Head){cargo->view.rows, .n_places = cargo->schema->n_fields};
  if (head->n_places == n_columns) {
    gboolean counts_up = flow_batch_get_first_row(cargo, &head->first_row);
    g_assert(counts_up);
  }
  parcel->body = join_columns(cargo, head, stream, error);
  if (!parcel->body)
    return FALSE;
  if (parcel->body->device && (parcel->body->size < least_on_device || needs_host(cargo)) &&
      !bring_to_host(parcel, stream, error))
    return FALSE;

  GString *bytes = g_string_set_size(g_string_new(NULL), head_size);
  for (guint i = 0; i < n_columns; i++)
    write_strings(bytes, cargo, i, parcel->body, &head->places[i]);
  memcpy(bytes->str, head, head_size);
  parcel->head = g_string_free_to_bytes(bytes);
  return g_bytes_get_size(parcel->head) <= MOST_HEAD_BYTES ||
         flow_fail(error, FLOW_ERROR_MEMORY,
                   "The strings of one buffer take more than 1 GiB, which is too much to send. Lower batch-rows.");
}

/* Unpacking */

typedef struct {
  GBytes *written;
  FlowDictionary *dictionary;
} Strings;

struct FlowUnpacker {
  FlowSchema *schema, *cargo_schema;
  Strings strings[]; /* for each column */
};

FlowUnpacker *flow_unpacker_new(FlowSchema *schema) {
  FlowUnpacker *unpacker = g_malloc0(sizeof *unpacker + schema->n_fields * sizeof(Strings));
  unpacker->schema = flow_schema_ref(schema);
  unpacker->cargo_schema = flow_cargo_schema(schema);
  return unpacker;
}

static void clear_strings(Strings *strings) {
  g_clear_pointer(&strings->written, g_bytes_unref);
  g_clear_pointer(&strings->dictionary, flow_dictionary_unref);
}

void flow_unpacker_free(FlowUnpacker *unpacker) {
  for (guint i = 0; i < unpacker->schema->n_fields; i++)
    clear_strings(&unpacker->strings[i]);
  flow_schema_unref(unpacker->schema);
  flow_schema_unref(unpacker->cargo_schema);
  g_free(unpacker);
}

/* Borrowed. */
static FlowDictionary *read_strings(Strings *strings, GBytes *head, Place place) {
  g_autoptr(GBytes) written = g_bytes_new_from_bytes(head, place.strings, place.after - place.strings);
  if (strings->written && g_bytes_equal(strings->written, written))
    return strings->dictionary;
  clear_strings(strings);
  *strings = (Strings){g_steal_pointer(&written), flow_dictionary_new()};
  const char *bytes = g_bytes_get_data(head, NULL);
  guint32 length = 0;
  for (gsize at = place.strings; at < place.after; at += sizeof length + length) {
    memcpy(&length, bytes + at, sizeof length);
    flow_dictionary_add(strings->dictionary, bytes + at + sizeof length, length);
  }
  return strings->dictionary;
}

FlowBatch *flow_unpacker_open(FlowUnpacker *unpacker, const FlowParcel *parcel, FlowStream *stream) {
  const Head *head = g_bytes_get_data(parcel->head, NULL);
  FlowSchema *schema = head->n_places > unpacker->schema->n_fields ? unpacker->cargo_schema : unpacker->schema;
  g_assert(head->n_places == schema->n_fields);
  g_autofree FlowColumn *columns = g_new(FlowColumn, head->n_places);
  for (guint i = 0; i < head->n_places; i++) {
    Place place = head->places[i];
    columns[i] = (FlowColumn){parcel->body, place.values, .validity = place.validity >= 0 ? parcel->body : NULL,
                              .validity_offset = MAX(place.validity, 0)};
    if (schema->fields[i].type == FLOW_TYPE_STRING)
      columns[i].dictionary = read_strings(&unpacker->strings[i], parcel->head, place);
  }
  g_autoptr(FlowBatch) cargo = flow_batch_new_stored(schema, stream->device, columns, head->rows, head->first_row);
  return schema == unpacker->schema ? g_steal_pointer(&cargo) : flow_cargo_unload(cargo, unpacker->schema, stream);
}
