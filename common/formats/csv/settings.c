#include "common/formats/csv/settings.h"

#include "common/formats/text/notation.h"
#include "common/types/error.h"

#include <string.h>

static gboolean is_unset(const char *text) {
  return !text || g_ascii_strcasecmp(text, "auto") == 0;
}

static gboolean read_separator(const char *text, char *separator, GError **error) {
  if (is_unset(text))
    return TRUE;
  if (g_ascii_strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
    text = "\t";
  *separator = text[0];
  /* A letter is most likely what gst-launch-1.0 has left of `\t`. */
  if (strlen(text) != 1 || (guchar)text[0] > G_MAXINT8 || g_ascii_isalnum(text[0]) || strchr("\"\r\n", text[0]))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "separator must be tab, or one ASCII character that is no letter, digit, quote or line end; "
                     "not '%s'.",
                     text);
  return TRUE;
}

static gboolean read_decimal(const char *text, char *decimal, GError **error) {
  if (is_unset(text))
    return TRUE;
  gboolean is_comma = g_str_equal(text, ",") || g_str_equal(text, "comma");
  *decimal = is_comma ? ',' : '.';
  return is_comma || g_str_equal(text, ".") || g_str_equal(text, "point") ||
         flow_fail(error, FLOW_ERROR_SETTING, "decimal must be point, comma or auto, not '%s'.", text);
}

static gboolean read_blank_rows(const char *text, FlowSaid *keeps, GError **error) {
  if (is_unset(text))
    return TRUE;
  *keeps = g_str_equal(text, "keep") ? FLOW_YES : FLOW_NO;
  return *keeps == FLOW_YES || g_str_equal(text, "skip") ||
         flow_fail(error, FLOW_ERROR_SETTING, "blank-rows must be keep, skip or auto, not '%s'.", text);
}

static gboolean read_skip_lines(const char *text, gint64 *count, GError **error) {
  return is_unset(text) || flow_text_parse_count(text, count) ||
         flow_fail(error, FLOW_ERROR_SETTING, "skip-lines must be a whole number from 0 up, not '%s'.", text);
}

gboolean flow_csv_settings_init(FlowCsvSettings *settings, const FlowFormat *format, const FlowFormatOptions *options,
                                GError **error) {
  *settings = (FlowCsvSettings){.usual_separator = g_str_equal(format->name, "tsv") ? '\t' : ',',
                                .skip_lines = -1,
                                .header = options->header,
                                .trims = options->trim != FLOW_NO,
                                .nulls = flow_format_split_list(options->nulls),
                                .on_error = options->on_error};
  return flow_format_read_columns(options, &settings->names, &settings->types, error) &&
         flow_keep_read(options->keep, &settings->keep, error) &&
         read_separator(options->separator, &settings->separator, error) &&
         read_decimal(options->decimal, &settings->decimal, error) &&
         flow_notation_read_date_order(options->date_order, &settings->date_orders, error) &&
         read_skip_lines(options->skip_lines, &settings->skip_lines, error) &&
         read_blank_rows(options->blank_rows, &settings->keeps_blank_rows, error);
}

void flow_csv_settings_clear(FlowCsvSettings *settings) {
  g_clear_pointer(&settings->names, g_strfreev);
  g_clear_pointer(&settings->nulls, g_strfreev);
  g_clear_pointer(&settings->types, flow_schema_unref);
  g_clear_pointer(&settings->keep, flow_keep_free);
}
