/* Reads bytes of a file format in several ways, which must all give the same table or all fail, and then reads back
 * what the format's writer makes of that table.
 *
 * The input's first line chooses the settings: a letter for each, and then perhaps a space and `types`. */
#include "common/formats/binary/binary.h"
#include "tests/fuzz/tables.h"
#include "tests/fuzz/targets.h"

#include <string.h>

enum { LEAST_GRAIN = 16, MOST_TINY_GRAIN = 64, LARGE_GRAIN = 16 << 10, MOST_SHARDS = 7 };

static void apply_letter(FlowFuzzWay *way, char letter) {
  FlowFormatOptions *options = &way->options;
  switch (letter) {
  case 's': options->on_error = FLOW_ON_ERROR_SKIP; break;
  case 'n': options->on_error = FLOW_ON_ERROR_NULL; break;
  case '1':
  case '3':
  case '7': options->batch_rows = letter - '0'; break;
  case 'a': options->names = "a"; break;
  case 'b': options->names = "a, b"; break;
  case 'c': options->names = "a, b, c"; break;
  case 'e': options->keep = "b"; break;
  case 'E': options->keep = "c, a"; break;
  case 'u': options->encoding = "utf-8"; break;
  case 'w': options->encoding = "utf-16le"; break;
  case 'j': options->encoding = "shift_jis"; break;
  case 'd': options->date_order = "dmy"; break;
  case 'm': options->date_order = "mdy"; break;
  case ',': options->separator = ","; break;
  case ';': options->separator = ";"; break;
  case 't': options->separator = "tab"; break;
  case '.': options->decimal = "point"; break;
  case ':': options->decimal = "comma"; break;
  case '-': options->nulls = "-, -999"; break;
  case '0': options->skip_lines = "0"; break;
  case '2': options->skip_lines = "2"; break;
  case 'k': options->blank_rows = "keep"; break;
  case 'K': options->blank_rows = "skip"; break;
  case 'h': options->header = FLOW_YES; break;
  case 'H': options->header = FLOW_NO; break;
  case 'T': options->trim = FLOW_NO; break;
  case 'o': options->other_keys = FLOW_NO; break;
  case 'r': way->format = way->format->is_text ? way->format : flow_format_find("raw", NULL); break;
  case '+': way->is_twice = TRUE; break;
  default: break;
  }
}

/* Puts a magic and the length of the first line before it, so that an npy header stays whole as it is mutated. */
static GBytes *add_npy_prefix(const guint8 *data, gsize size) {
  const guint8 *end = memchr(data, '\n', size);
  guint32 length = GUINT32_TO_LE(end ? (gsize)(end + 1 - data) : size);
  GString *bytes = g_string_append_c(g_string_new(FLOW_NPY_MAGIC "\3"), '\0');
  g_string_append_len(bytes, (const char *)&length, sizeof length);
  return g_string_free_to_bytes(g_string_append_len(bytes, (const char *)data, (gssize)size));
}

/* Repeats all but the first line. Inputs grow too slowly by themselves to outlast the rows that settle a layout. */
static GBytes *lengthen(const guint8 *data, gsize size) {
  enum { LENGTH = 1500 };
  const guint8 *end = memchr(data, '\n', size);
  gsize rest = end ? size - (end + 1 - data) : 0;
  GByteArray *bytes = g_byte_array_append(g_byte_array_new(), data, size);
  while (rest > 0 && bytes->len < LENGTH)
    g_byte_array_append(bytes, end + 1, rest);
  return g_byte_array_free_to_bytes(bytes);
}

static void assert_same(const FlowFuzzTable *expected, const FlowFuzzTable *actual, const char *how) {
  if (!g_string_equal(expected->text, actual->text))
    g_error("As a file with a large grain:\n%s\n%s:\n%s", expected->error ? expected->error : expected->text->str, how,
            actual->error ? actual->error : actual->text->str);
}

static void check_text_round_trip(const FlowFuzzWay *way, const FlowFuzzTable *table) {
  g_autofree char *types = flow_schema_to_string(flow_fuzz_table_schema(table));
  FlowFuzzWay back = {way->format, {.allow_nan = FLOW_YES}, .grain = way->grain};
  g_autoptr(GBytes) bytes = flow_fuzz_write(back, table);
  g_assert_nonnull(bytes);
  back.options = (FlowFormatOptions){.types = types, .header = FLOW_YES, .blank_rows = "keep"};
  g_autoptr(FlowFuzzTable) again = flow_fuzz_read(back, bytes);
  assert_same(table, again, "Written and read back");
}

/* Nulls become NaN, so it is the second writing that must equal the first. */
static void check_binary_round_trip(const FlowFuzzWay *way, const FlowFuzzTable *table) {
  g_autofree char *types = flow_schema_to_string(flow_fuzz_table_schema(table));
  FlowFuzzWay back = {way->format, {.types = types}, .grain = way->grain};
  g_autoptr(GBytes) bytes = flow_fuzz_write(back, table);
  if (!bytes)
    return;
  g_autoptr(FlowFuzzTable) again = flow_fuzz_read(back, bytes);
  if (again->error || !strstr(table->text->str, "null "))
    assert_same(table, again, "Written and read back");
  back.delivery = way->seed % 8 == 0 ? FLOW_FUZZ_FEED : FLOW_FUZZ_FILE;
  g_autoptr(GBytes) second = flow_fuzz_write(back, again);
  g_assert_true(second && g_bytes_equal(bytes, second));
}

void flow_fuzz_format(const char *name, const guint8 *data, gsize size) {
  const guint8 *line_end = size ? memchr(data, '\n', size) : NULL;
  if (!line_end)
    return;
  g_autofree char *letters = g_strndup((const char *)data, line_end - data);
  FlowFuzzWay way = {flow_format_find(name, NULL), .seed = g_str_hash(letters) + (guint32)size};
  char *space = strchr(letters, ' ');
  if (space) {
    *space = '\0';
    way.options.types = space + 1;
  }
  /* A feed of records is otherwise given 16 MiB, which is slow under AddressSanitizer. */
  way.options.batch_rows = way.format->is_text ? 0 : 200;
  for (const char *letter = letters; *letter; letter++)
    apply_letter(&way, *letter);
  size -= line_end + 1 - data;
  gboolean adds_prefix = way.format->magic && strchr(letters, 'p');
  g_autoptr(GBytes) bytes = adds_prefix            ? add_npy_prefix(line_end + 1, size)
                            : strchr(letters, '*') ? lengthen(line_end + 1, size)
                                                   : g_bytes_new(line_end + 1, size);

  FlowFuzzWay plain = way;
  plain.grain = LARGE_GRAIN;
  plain.options.batch_rows = 0;
  g_autoptr(FlowFuzzTable) table = flow_fuzz_read(plain, bytes);
  way.grain = LEAST_GRAIN + way.seed % (MOST_TINY_GRAIN - LEAST_GRAIN + 1);
  static const char *const ways[] = {"With a tiny grain", "As a feed", "As an idle feed"};
  for (way.delivery = FLOW_FUZZ_FILE; way.delivery <= FLOW_FUZZ_IDLE_FEED; way.delivery++) {
    g_autoptr(FlowFuzzTable) other = flow_fuzz_read(way, bytes);
    /* Idle text is typed from its first rows, so it may differ. */
    if (way.delivery != FLOW_FUZZ_IDLE_FEED || !way.format->is_text)
      assert_same(table, other, ways[way.delivery]);
  }
  way.delivery = FLOW_FUZZ_FILE;
  way.n_shards = 2 + way.seed % (MOST_SHARDS - 1);
  g_autoptr(FlowFuzzTable) shards = flow_fuzz_read(way, bytes);
  assert_same(table, shards, "In shards");
  if (!table->error)
    (way.format->is_text ? check_text_round_trip : check_binary_round_trip)(&way, table);
}
