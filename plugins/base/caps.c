#include "plugins/base/caps.h"

#include "common/types/error.h"
#include "kernels/operators/frames/frame.h"

GstCaps *flow_caps_from_schema(const FlowSchema *schema) {
  g_autofree char *fields = flow_schema_to_string(schema);
  GstCaps *caps = gst_caps_new_simple(FLOW_CAPS, "schema", G_TYPE_STRING, fields, NULL);
  if (schema->width)
    gst_caps_set_simple(caps, "width", G_TYPE_INT, schema->width, "height", G_TYPE_INT, schema->height, NULL);
  if (schema->sample_rate)
    gst_caps_set_simple(caps, "rate", G_TYPE_INT, schema->sample_rate, NULL);
  if (schema->media)
    gst_caps_set_simple(caps, "media", G_TYPE_STRING, schema->media, NULL);
  g_autofree char *unread = schema->n_unread ? flow_schema_unread_to_string(schema) : NULL;
  if (unread)
    gst_caps_set_simple(caps, "unread", G_TYPE_STRING, unread, NULL);
  return caps;
}

static gboolean read_size(const GstStructure *structure, const char *field, gint *size, GError **error) {
  if (!gst_structure_has_field(structure, field) || (gst_structure_get_int(structure, field, size) && *size > 0))
    return TRUE;
  return flow_fail(error, FLOW_ERROR_DATA, "The %s in the input's caps must be a positive integer.", field);
}

FlowSchema *flow_caps_to_schema(const GstCaps *caps, GError **error) {
  const GstStructure *structure = gst_caps_is_fixed(caps) ? gst_caps_get_structure(caps, 0) : NULL;
  const char *fields =
      structure && gst_structure_has_name(structure, FLOW_CAPS) ? gst_structure_get_string(structure, "schema") : NULL;
  if (!fields) {
    g_autofree char *text = gst_caps_to_string(caps);
    flow_fail(error, FLOW_ERROR_DATA, "Expected caps such as " FLOW_CAPS ", schema=\"x:f64\", but got %s.", text);
    return NULL;
  }
  g_autoptr(FlowSchema) schema = flow_schema_from_string(fields, error);
  if (!schema || !read_size(structure, "width", &schema->width, error) ||
      !read_size(structure, "height", &schema->height, error) ||
      !read_size(structure, "rate", &schema->sample_rate, error))
    return NULL;
  schema->media = g_intern_string(gst_structure_get_string(structure, "media"));
  const char *unread = gst_structure_get_string(structure, "unread");
  if (unread && !flow_schema_unread_from_string(schema, unread, error))
    return NULL;
  if (schema->width > 0 && !flow_frame_check(schema->width, schema->height, error))
    return NULL;
  if (!schema->width != !schema->height) {
    flow_fail(error, FLOW_ERROR_DATA, "The input's caps must have both a width and a height, or neither.");
    return NULL;
  }
  return g_steal_pointer(&schema);
}

FlowSchema *flow_pad_get_schema(GstPad *pad) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  return caps ? flow_caps_to_schema(caps, NULL) : NULL;
}

void flow_class_add_pad(gpointer element_class, GstPadDirection direction, const char *caps) {
  g_autoptr(GstCaps) parsed = gst_caps_from_string(caps);
  GST_MINI_OBJECT_FLAG_SET(parsed, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  const char *name = direction == GST_PAD_SINK ? "sink" : "src";
  gst_element_class_add_pad_template(element_class, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, parsed));
}

gboolean flow_pad_check_peer_accepts(GstPad *pad, GstCaps *caps, GError **error) {
  if (gst_pad_peer_query_accept_caps(pad, caps))
    return TRUE;
  const GstStructure *structure = gst_caps_get_structure(caps, 0);
  const char *fields = gst_structure_get_string(structure, "schema");
  return flow_fail(error, FLOW_ERROR_DATA, "The elements downstream do not accept %s%s.", fields ? "rows of " : "",
                   fields ? fields : gst_structure_get_name(structure));
}

gboolean flow_pad_is_for_rows(GstPad *pad) {
  g_autoptr(GstCaps) caps = gst_pad_get_pad_template_caps(pad);
  return gst_caps_get_size(caps) > 0 && gst_structure_has_name(gst_caps_get_structure(caps, 0), FLOW_CAPS);
}
