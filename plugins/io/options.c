#include "plugins/io/options.h"

static GType on_error_type(void) {
  static const GEnumValue values[] = {
      {FLOW_ON_ERROR_FAIL, "Stop with an error", "fail"},
      {FLOW_ON_ERROR_SKIP, "Drop the row, and warn", "skip"},
      {FLOW_ON_ERROR_NULL, "Make bad or missing values null, and warn", "null"},
      {0, NULL, NULL},
  };
  static gsize type;
  if (g_once_init_enter(&type)) {
    GType registered = g_enum_register_static("FlowOnError", values);
    g_once_init_leave(&type, registered);
  }
  return type;
}

void flow_class_add_typing_settings(gpointer element_class) {
  flow_class_add_text(element_class, "keep",
                      "The columns to read, in order, such as \"id, x\"; leaving out others saves time (unset: all)",
                      NULL);
  flow_class_add_text(element_class, "types",
                      "Types for some or all columns, such as \"id:string, x:f32\": bool, i8 to i64, u8 to u64, f32, "
                      "f64, timestamp or string (unset: as the data shows)",
                      NULL);
  flow_class_add_setting(element_class, g_param_spec_enum("on-error", "on-error", "What to do with a bad row or value",
                                                          on_error_type(), FLOW_ON_ERROR_FAIL, FLOW_SETTING_FLAGS));
}

void flow_class_add_text_reader_settings(gpointer element_class) {
  flow_class_add_typing_settings(element_class);
  flow_class_add_text(
      element_class, "encoding",
      "The text's encoding as iconv names it, such as ISO-8859-2 (unset: UTF-8, UTF-16 or Windows-1252, as it seems)",
      NULL);
  flow_class_add_text(element_class, "date-order",
                      "How to read a date like 03/04/2020: dmy or mdy (unset: as the column's other dates show)", NULL);
}

void flow_class_add_csv_reader_settings(gpointer element_class) {
  flow_class_add_text_reader_settings(element_class);
  flow_class_add_text(element_class, "separator",
                      "What separates CSV cells: a character such as \";\", or tab (unset: detected)", NULL);
  flow_class_add_flag(element_class, "header", "Whether a line of the CSV names the columns (unset: detected)", TRUE);
  flow_class_add_text(element_class, "names", "Names for all columns, such as \"id, x\", in place of any header's",
                      NULL);
  flow_class_add_text(element_class, "decimal", "The decimal mark in CSV: point or comma (unset: detected)", NULL);
  flow_class_add_text(
      element_class, "nulls",
      "What stands for null in any CSV column, such as \"NA, -999\" (unset: NA and its like, except in strings)", NULL);
  flow_class_add_text(element_class, "skip-lines",
                      "How many lines come before the CSV's table, such as 2 (unset: detected)", NULL);
  flow_class_add_text(
      element_class, "blank-rows",
      "What to do with CSV rows of bare separators: keep or skip (unset: skipped where they pad the end of a sheet)",
      NULL);
  flow_class_add_flag(element_class, "trim", "Whether to take spaces off the ends of unquoted strings and names in CSV",
                      TRUE);
}

void flow_class_add_csv_writer_settings(gpointer element_class) {
  flow_class_add_text(element_class, "separator",
                      "What separates CSV cells: a character such as \";\", or tab (unset: a comma)", NULL);
  flow_class_add_flag(element_class, "header", "Whether the first line of the CSV names the columns", TRUE);
  flow_class_add_flag(element_class, "guard-formulas",
                      "Whether to put ' before text in CSV that a spreadsheet would run as a formula", FALSE);
}

void flow_class_add_json_reader_settings(gpointer element_class) {
  flow_class_add_flag(element_class, "other-keys", "Whether to read the JSON keys that types does not name", TRUE);
}

void flow_class_add_json_writer_settings(gpointer element_class) {
  flow_class_add_flag(element_class, "allow-nan", "Whether to write NaN and Infinity in JSON, rather than null", FALSE);
}

void flow_class_add_file_settings(gpointer element_class, const char *location_blurb) {
  flow_class_add_text(element_class, "location", location_blurb, NULL);
  flow_class_add_text(element_class, "format",
                      "The file's format: csv, tsv, json, npy, raw, arrow, arrows, parquet, or auto to go by the file",
                      "auto");
}

const char *flow_element_get_location(gpointer element, GError **error) {
  const char *location = flow_setting_text(element, "location");
  if (location && *location)
    return location;
  flow_fail(error, FLOW_ERROR_SETTING, "No file is named. Set location.");
  return NULL;
}

gboolean flow_element_find_format(gpointer element, const FlowFormat **format, GError **error) {
  const char *name = flow_setting_text(element, "format");
  gboolean is_auto = g_ascii_strcasecmp(name, "auto") == 0;
  *format = is_auto ? NULL : flow_format_find(name, error);
  return is_auto || *format;
}

static void post_warning(gpointer element, const char *message) {
  flow_post_warning(element, FLOW_ERROR_DATA, "%s", message);
}

static void load_plugin(const char *name) {
  G_GNUC_UNUSED g_autoptr(GstPlugin) plugin = gst_plugin_load_by_name(name);
}

static const char *get_text(gpointer element, const char *name) {
  return flow_has_setting(element, name) ? flow_setting_text(element, name) : NULL;
}

static FlowSaid get_flag(gpointer element, const char *name) {
  if (!flow_has_setting(element, name) || !flow_setting_was_set(element, name))
    return FLOW_UNSAID;
  return flow_setting_flag(element, name) ? FLOW_YES : FLOW_NO;
}

FlowFormatOptions flow_element_get_format_options(gpointer element, FlowSupply *supply) {
  gboolean has_on_error = flow_has_setting(element, "on-error");
  return (FlowFormatOptions){
      .types = get_text(element, "types"),
      .names = get_text(element, "names"),
      .keep = get_text(element, "keep"),
      .on_error = has_on_error ? g_value_get_enum(flow_setting(element, "on-error")) : FLOW_ON_ERROR_FAIL,
      .encoding = get_text(element, "encoding"),
      .date_order = get_text(element, "date-order"),
      .separator = get_text(element, "separator"),
      .decimal = get_text(element, "decimal"),
      .nulls = get_text(element, "nulls"),
      .skip_lines = get_text(element, "skip-lines"),
      .blank_rows = get_text(element, "blank-rows"),
      .header = get_flag(element, "header"),
      .trim = get_flag(element, "trim"),
      .guard_formulas = get_flag(element, "guard-formulas"),
      .other_keys = get_flag(element, "other-keys"),
      .allow_nan = get_flag(element, "allow-nan"),
      .host = flow_supply_get_host(supply),
      .warner = {post_warning, element},
      .load_plugin = load_plugin,
  };
}
