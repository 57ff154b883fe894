#include "common/formats/format.h"

#include "common/formats/binary/binary.h"
#include "common/formats/csv/csv.h"
#include "common/formats/json/json.h"
#include "common/types/error.h"

#include <string.h>

#define ARROW_PLUGIN "dataflowarrow"

static const FlowFormat formats[] = {
    {"csv", "CSV", " csv ", NULL, TRUE, &flow_csv_codec},
    {"tsv", "TSV", " tsv tab ", NULL, TRUE, &flow_csv_codec},
    {"json", "JSON", " json jsonl ndjson ", NULL, TRUE, &flow_json_codec},

    {"npy", "npy", " npy ", FLOW_NPY_MAGIC, FALSE, &flow_binary_codec},
    {"raw", "raw records", " raw bin ", NULL, FALSE, &flow_binary_codec},

    {"arrow", "Arrow", " arrow feather ipc ", "ARROW1", FALSE, NULL},
    {"arrows", "Arrow", " arrows stream ", "\xFF\xFF\xFF\xFF", FALSE, NULL},
    {"parquet", "Parquet", " parquet pq ", "PAR1\x15", FALSE, NULL},
};

/* Reading or writing one of these as CSV would surely be a mistake. */
static const char foreign_extensions[] = " 7z avro bz2 h5 lz4 npz ods orc tar tgz xls xlsx xz zip zst ";

static const FlowCodec *arrow_codec;

static char *list_names(void) {
  GString *names = g_string_new(formats[0].name);
  for (gsize i = 1; i < G_N_ELEMENTS(formats); i++)
    g_string_append_printf(names, ", %s", formats[i].name);
  return g_string_free(names, FALSE);
}

const FlowFormat *flow_format_find(const char *name, GError **error) {
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    if (g_ascii_strcasecmp(name, formats[i].name) == 0)
      return &formats[i];
  g_autofree char *word = g_strdup_printf(" %s ", name);
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    if (strstr(formats[i].extensions, word))
      return &formats[i];
  g_autofree char *names = list_names();
  flow_fail(error, FLOW_ERROR_SETTING, "There is no format '%s'. Set format to auto or one of: %s.", name, names);
  return NULL;
}

gboolean flow_location_is_gzip(const char *location) {
  const char *dot = strrchr(location, '.');
  return dot && g_ascii_strcasecmp(dot, ".gz") == 0;
}

gboolean flow_format_find_by_extension(const char *location, const FlowFormat **format, GError **error) {
  gsize length = strlen(location) - (flow_location_is_gzip(location) ? strlen(".gz") : 0);
  g_autofree char *name = g_ascii_strdown(location, (gssize)length);
  const char *dot = strrchr(name, '.');
  *format = NULL;
  if (!dot || strchr(dot, ' '))
    return TRUE;
  g_autofree char *word = g_strdup_printf(" %s ", dot + 1);
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    if (strstr(formats[i].extensions, word))
      *format = &formats[i];
  if (!strstr(foreign_extensions, word))
    return TRUE;
  g_autofree char *names = list_names();
  g_autofree char *shown = g_filename_display_name(location);
  return flow_fail(error, FLOW_ERROR_SETTING,
                   "%s: %s files are not supported. If the name misleads, set format to one of: %s.", shown, dot,
                   names);
}

FlowMatch flow_magic_match(const char *magic, const guint8 *bytes, gsize size, gboolean is_all) {
  gsize length = strlen(magic);
  if (memcmp(bytes, magic, MIN(size, length)) != 0)
    return FLOW_MATCH_NO;
  return size >= length ? FLOW_MATCH_YES : is_all ? FLOW_MATCH_NO : FLOW_MATCH_MAYBE;
}

FlowMatch flow_format_find_by_content(const guint8 *bytes, gsize size, gboolean is_all, const FlowFormat **format) {
  FlowMatch best = FLOW_MATCH_NO;
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    FlowMatch match = formats[i].magic ? flow_magic_match(formats[i].magic, bytes, size, is_all) : FLOW_MATCH_NO;
    if (match == FLOW_MATCH_YES)
      *format = &formats[i];
    best = MAX(best, match);
  }
  return best;
}

void flow_formats_set_arrow_codec(const FlowCodec *codec) {
  g_atomic_pointer_set(&arrow_codec, codec);
}

static const FlowCodec *find_codec(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  if (format->codec)
    return format->codec;
  if (!g_atomic_pointer_get(&arrow_codec) && options->load_plugin)
    options->load_plugin(ARROW_PLUGIN);
  const FlowCodec *codec = g_atomic_pointer_get(&arrow_codec);
  if (!codec)
    flow_fail(error, FLOW_ERROR_SETTING,
              "%s needs the plugin " ARROW_PLUGIN ", which is missing or cannot be loaded. Install Apache Arrow's C++ "
              "library, as with `pip install pyarrow`, and build gst-dataflow again with -Darrow=enabled.",
              format->title);
  return codec;
}

FlowParser *flow_format_new_parser(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  const FlowCodec *codec = find_codec(format, options, error);
  return codec ? codec->parser_new(format, options, error) : NULL;
}

FlowWriter *flow_format_new_writer(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                   GError **error) {
  const FlowCodec *codec = find_codec(format, options, error);
  return codec ? codec->writer_new(format, options, target, error) : NULL;
}

GStrv flow_format_split_list(const char *text) {
  GStrv list = text ? g_strsplit(text, ",", -1) : NULL;
  for (guint i = 0; list && list[i]; i++)
    g_strstrip(list[i]);
  return list;
}

static gboolean check_names(const char *text, GStrv names, GError **error) {
  if (names && (!names[0] || !g_utf8_validate(text, -1, NULL)))
    return flow_fail(error, FLOW_ERROR_SETTING, "names must be a list such as \"id, x\", in UTF-8.");
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; names && names[i]; i++) {
    if (!*names[i])
      return flow_fail(error, FLOW_ERROR_SETTING, "names gives column %u no name.", i + 1);
    if (!g_hash_table_add(seen, names[i]))
      return flow_fail(error, FLOW_ERROR_SETTING, "names has '%s' twice.", names[i]);
  }
  return TRUE;
}

gboolean flow_format_read_columns(const FlowFormatOptions *options, GStrv *names, FlowSchema **types, GError **error) {
  *names = flow_format_split_list(options->names);
  *types = flow_schema_from_string(options->types ? options->types : "", error);
  if (!*types)
    g_prefix_error(error, "In types: ");
  return *types && check_names(options->names, *names, error);
}

gboolean flow_writer_check_same_columns(const FlowFormat *format, const FlowSchema *old, const FlowSchema *schema,
                                        GError **error) {
  g_autofree char *before = flow_schema_to_string(old);
  g_autofree char *after = flow_schema_to_string(schema);
  return strcmp(before, after) == 0 ||
         flow_fail(error, FLOW_ERROR_DATA, "The columns changed from (%s) to (%s), but %s holds only one table.",
                   before, after, format->title);
}

void flow_warn(const FlowWarner *warner, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  warner->deliver(warner->owner, message);
}
