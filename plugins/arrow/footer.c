#include "plugins/arrow/footer.h"

#include <string.h>

/* From Arrow's File.fbs and Message.fbs: the numbers of fields, and the layout of a Block. */
enum { FOOTER_RECORD_BATCHES = 3, MESSAGE_HEADER_TYPE = 1, MESSAGE_HEADER = 2, BATCH_LENGTH = 0 };
enum { HEADER_IS_RECORD_BATCH = 3, BLOCK_SIZE = 24, BLOCK_METADATA_LENGTH = 8 };
enum { HALF = 2, WORD = 4, LONG = 8, MAGIC_SIZE = 6 };

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* A FlatBuffer. What lies outside it reads as 0, and marks it as damaged. */
typedef struct {
  const guint8 *bytes;
  guint64 size;
  gboolean is_damaged;
} Flat;

static guint64 load(Flat *flat, guint64 place, gsize size) {
  guint64 value = 0;
  if (place <= flat->size && size <= flat->size - place)
    memcpy(&value, flat->bytes + place, size);
  else
    flat->is_damaged = TRUE;
  return value;
}

static guint64 follow(Flat *flat, guint64 place) {
  return place + load(flat, place, WORD);
}

/* 0 if the table leaves the field at its default. */
static guint64 find_field(Flat *flat, guint64 table, guint field) {
  guint64 directory = table - (guint64)(gint64)(gint32)load(flat, table, WORD);
  guint64 entry = WORD + (guint64)field * HALF;
  guint64 offset = entry < load(flat, directory, HALF) ? load(flat, directory + entry, HALF) : 0;
  return offset ? table + offset : 0;
}

static guint8 *read_range(FlowFile *file, guint64 offset, guint64 size, GError **error) {
  if (size == 0 || offset > file->size || size > file->size - offset)
    return NULL;
  g_autofree guint8 *bytes = g_try_malloc(size);
  return bytes && file->read(file, offset, bytes, size, error) ? g_steal_pointer(&bytes) : NULL;
}

GBytes *flow_arrow_footer_read_blocks(FlowFile *file, GError **error) {
  guint64 end = file->size - WORD - MAGIC_SIZE;
  g_autofree guint8 *length = read_range(file, end, WORD, error);
  if (!length)
    return NULL;
  guint64 size = load(&(Flat){length, WORD, FALSE}, 0, WORD);
  g_autofree guint8 *bytes = read_range(file, end - size, size, error);
  if (!bytes)
    return NULL;
  Flat footer = {bytes, size, FALSE};
  guint64 field = find_field(&footer, follow(&footer, 0), FOOTER_RECORD_BATCHES);
  guint64 list = field ? follow(&footer, field) : 0;
  guint64 list_size = field ? load(&footer, list, WORD) * BLOCK_SIZE : 0;
  if (footer.is_damaged || list_size > size - list - WORD)
    return NULL;
  return g_bytes_new(bytes + list + WORD, list_size);
}

gboolean flow_arrow_footer_count_rows(FlowFile *file, GBytes *blocks, guint index, gint64 *rows, GError **error) {
  Flat list = {g_bytes_get_data(blocks, NULL), g_bytes_get_size(blocks), FALSE};
  guint64 block = (guint64)index * BLOCK_SIZE;
  guint64 size = load(&list, block + BLOCK_METADATA_LENGTH, WORD);
  g_autofree guint8 *bytes = read_range(file, load(&list, block, LONG), size, error);
  if (!bytes)
    return FALSE;
  Flat message = {bytes, size, FALSE};
  /* Its length comes first, and since Arrow 0.15 a marker before that. */
  guint64 root = follow(&message, load(&message, 0, WORD) == G_MAXUINT32 ? 2 * WORD : WORD);
  guint64 type = find_field(&message, root, MESSAGE_HEADER_TYPE);
  guint64 header = find_field(&message, root, MESSAGE_HEADER);
  if (!type || !header || load(&message, type, 1) != HEADER_IS_RECORD_BATCH)
    return FALSE;
  guint64 length = find_field(&message, follow(&message, header), BATCH_LENGTH);
  *rows = length ? (gint64)load(&message, length, LONG) : 0;
  return !message.is_damaged;
}
