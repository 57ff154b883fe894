#include "common/formats/format.h"

#include "common/formats/csv.h"
#include "common/types/error.h"

#include <string.h>

static const FlowFormat formats[] = {
    {"csv", ',', flow_csv_parser_new, flow_csv_writer_new},
    {"tsv", '\t', flow_csv_parser_new, flow_csv_writer_new},
};

/* Reading or writing one of these as CSV would surely be a mistake. */
static const char *const foreign_extensions[] = {"arrow", "arrows", "bin", "bz2", "feather", "gz",  "json",
                                                 "jsonl", "ndjson", "npy", "npz", "parquet", "raw", "xls",
                                                 "xlsx",  "xz",     "zip", "zst", NULL};

static const FlowFormat *find_named(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    if (g_ascii_strcasecmp(name, formats[i].name) == 0)
      return &formats[i];
  return NULL;
}

static char *list_names(void) {
  GString *names = g_string_new(formats[0].name);
  for (gsize i = 1; i < G_N_ELEMENTS(formats); i++)
    g_string_append_printf(names, ", %s", formats[i].name);
  return g_string_free(names, FALSE);
}

static const FlowFormat *find_by_extension(const char *location, GError **error) {
  const char *dot = strrchr(location, '.');
  g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
  if (g_strv_contains(foreign_extensions, extension)) {
    g_autofree char *names = list_names();
    g_autofree char *shown = g_filename_display_name(location);
    flow_fail(error, FLOW_ERROR_SETTING,
              "%s: .%s files are not supported. If the name misleads, set format to one of: %s.", shown, extension,
              names);
    return NULL;
  }
  const FlowFormat *format = find_named(extension);
  return format ? format : &formats[0];
}

const FlowFormat *flow_format_find(const char *name, const char *location, GError **error) {
  if (!name || g_ascii_strcasecmp(name, "auto") == 0)
    return find_by_extension(location, error);
  const FlowFormat *format = find_named(name);
  if (!format) {
    g_autofree char *names = list_names();
    flow_fail(error, FLOW_ERROR_SETTING, "There is no format '%s'. Set format to auto or one of: %s.", name, names);
  }
  return format;
}

void flow_warn(const FlowWarner *warner, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  warner->deliver(warner->owner, message);
}
