#include "plugins/base/messages.h"

#include "plugins/base/progress.h"

typedef struct {
  GQuark domain;
  gint code;
} Kind;

static Kind kind_of(FlowError code) {
  switch (code) {
  case FLOW_ERROR_EXPRESSION:
  case FLOW_ERROR_SETTING: return (Kind){GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
  case FLOW_ERROR_DATA: return (Kind){GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
  case FLOW_ERROR_NOT_FOUND: return (Kind){GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
  case FLOW_ERROR_READ: return (Kind){GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
  case FLOW_ERROR_WRITE: return (Kind){GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
  case FLOW_ERROR_STACK:
  case FLOW_ERROR_MEMORY: return (Kind){GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
  case FLOW_ERROR_DEVICE: break;
  }
  return (Kind){GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
}

/* Messages quote the input, which may be in any encoding, and GStreamer's strings must be UTF-8. */
static GError *new_error(Kind kind, const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return g_error_new_literal(kind.domain, kind.code, valid);
}

GstObject *flow_get_top(gpointer element) {
  GstObject *top = gst_object_ref(element);
  for (GstObject *parent = gst_object_get_parent(top); parent; parent = gst_object_get_parent(top)) {
    gst_object_unref(top);
    top = parent;
  }
  return top;
}

/* The pipeline keeps the address of the element that has posted a shared error. */
#define REPORTER "flow-shared-error-reporter"

static gboolean is_shared(const GError *error) {
  return g_error_matches(error, FLOW_ERROR, FLOW_ERROR_DEVICE) || g_error_matches(error, FLOW_ERROR, FLOW_ERROR_STACK);
}

static gboolean claim_shared_error(gpointer element) {
  g_autoptr(GstObject) top = flow_get_top(element);
  return g_object_replace_data(G_OBJECT(top), REPORTER, NULL, element, NULL, NULL) ||
         g_object_get_data(G_OBJECT(top), REPORTER) == element;
}

void flow_forget_shared_error(gpointer element) {
  g_autoptr(GstObject) top = flow_get_top(element);
  g_object_set_data(G_OBJECT(top), REPORTER, NULL);
}

gboolean flow_is_gst_launch(void) {
  const char *program = g_get_prgname();
  return program && g_str_has_prefix(program, "gst-launch");
}

/* gst-launch-1.0 quits its main loop from the thread that posts an error. That is lost if the loop has not begun, and
 * only an EOS then ends it. Its exit status stays that of the error. */
void flow_end_gst_launch(gpointer element) {
  if (!flow_is_gst_launch())
    return;
  g_autoptr(GstObject) top = flow_get_top(element);
  g_autoptr(GstBus) bus = gst_element_get_bus(GST_ELEMENT(top));
  if (bus)
    gst_bus_post(bus, gst_message_new_eos(top));
}

GError *flow_error_translate(const GError *error) {
  Kind kind = error->domain == FLOW_ERROR ? kind_of((FlowError)error->code) : (Kind){error->domain, error->code};
  return new_error(kind, error->message);
}

/* Not GST_ELEMENT_ERROR, whose debug text gst-launch-1.0 would print: two lines that name only this file. */
void flow_post_error(gpointer element, const GError *error) {
  if (is_shared(error) && !claim_shared_error(element))
    return;
  g_autoptr(GError) posted = flow_error_translate(error);
  flow_progress_make_way();
  gst_element_post_message(element, gst_message_new_error(element, posted, NULL));
  flow_end_gst_launch(element);
}

void flow_post_warning(gpointer element, FlowError code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autoptr(GError) posted = new_error(kind_of(code), text);
  flow_progress_make_way();
  gst_element_post_message(element, gst_message_new_warning(element, posted, NULL));
}

void flow_warn_of_unread_columns(gpointer element, const FlowSchema *schema) {
  g_autoptr(GError) error = NULL;
  if (!flow_schema_check_all_read(schema, &error))
    flow_post_warning(element, FLOW_ERROR_DATA, "%s", error->message);
}
