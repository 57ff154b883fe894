#include "plugins/io/options.h"

#include "kernels/cpu/cpu.h"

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

void flow_class_add_layout_settings(gpointer element_class) {
  flow_class_add_text(element_class, "separator", "What separates cells: a character, or tab (unset: a comma)", NULL);
  flow_class_add_flag(element_class, "header", "Whether the first line names the columns", TRUE);
}

void flow_class_add_reader_settings(gpointer element_class) {
  flow_class_add_layout_settings(element_class);
  flow_class_add_text(element_class, "types", "Types for some columns, as \"id:string, x:f32\"; others are inferred",
                      NULL);
  flow_class_add_text(element_class, "names", "Names for all columns, as \"id, x\", in place of any header's", NULL);
  flow_class_add_setting(element_class, g_param_spec_enum("on-error", "on-error", "What to do with a bad row or value",
                                                          on_error_type(), FLOW_ON_ERROR_FAIL, FLOW_SETTING_FLAGS));
}

void flow_class_add_file_settings(gpointer element_class, const char *location_blurb) {
  flow_class_add_text(element_class, "location", location_blurb, NULL);
  flow_class_add_text(element_class, "format", "csv, tsv, or auto to go by the file's extension", "auto");
}

const FlowFormat *flow_element_find_file_format(gpointer element, GError **error) {
  const char *location = flow_setting_text(element, "location");
  if (!location || !*location) {
    flow_fail(error, FLOW_ERROR_SETTING, "No file is named. Set location.");
    return NULL;
  }
  return flow_format_find(flow_setting_text(element, "format"), location, error);
}

static void post_warning(gpointer element, const char *message) {
  flow_post_warning(element, FLOW_ERROR_DATA, "%s", message);
}

FlowReader *flow_element_new_reader(gpointer element, const FlowFormat *format, const char *location, gint64 batch_rows,
                                    GError **error) {
  FlowFormatOptions options = {
      .types = flow_setting_text(element, "types"),
      .names = flow_setting_text(element, "names"),
      .separator = flow_setting_text(element, "separator"),
      .header = flow_setting_flag(element, "header"),
      .on_error = g_value_get_enum(flow_setting(element, "on-error")),
      .batch_rows = batch_rows,
      .location = location,
      .host = flow_cpu_device(),
      .warner = {post_warning, element},
  };
  return flow_reader_new(format, &options, error);
}

FlowWriter *flow_element_new_writer(gpointer element, const FlowFormat *format, GError **error) {
  FlowFormatOptions options = {
      .separator = flow_setting_text(element, "separator"),
      .header = flow_setting_flag(element, "header"),
  };
  return format->writer_new(format, &options, error);
}
