#include "plugins/base/proposal.h"

#include "common/types/error.h"
#include "plugins/base/caps.h"

#define NAME "flow-proposal"
#define OPENING "Downstream, "

static GstQueryType proposal_type(void) {
  return GST_QUERY_MAKE_TYPE(0x666c, GST_QUERY_TYPE_DOWNSTREAM | GST_QUERY_TYPE_SERIALIZED);
}

gboolean flow_pad_propose(GstPad *source, const FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  g_autoptr(GstCaps) present = gst_pad_get_current_caps(source);
  if (present && gst_caps_is_equal(present, caps))
    return TRUE;
  if (!flow_pad_check_peer_accepts(source, caps, error))
    return FALSE;
  g_autoptr(GstQuery) query =
      gst_query_new_custom(proposal_type(), gst_structure_new(NAME, "caps", GST_TYPE_CAPS, caps, NULL));
  gst_pad_peer_query(source, query);
  const char *objection = gst_structure_get_string(gst_query_get_structure(query), "objection");
  return !objection || flow_fail(error, FLOW_ERROR_DATA, "%s", objection);
}

gboolean flow_query_is_proposal(GstQuery *query) {
  return GST_QUERY_TYPE(query) == proposal_type() && gst_structure_has_name(gst_query_get_structure(query), NAME);
}

/* A tee asks its branches until one answers, so only an objection is an answer. */
gboolean flow_proposal_answer(GstQuery *query, GstPad *sink, FlowJudge judge) {
  GstStructure *fields = gst_query_writable_structure(query);
  g_autoptr(GError) error = NULL;
  g_autoptr(FlowSchema) schema =
      flow_caps_to_schema(gst_value_get_caps(gst_structure_get_value(fields, "caps")), &error);
  if (schema && judge(sink, schema, &error))
    return FALSE;
  g_autofree char *name = gst_object_get_name(GST_OBJECT_PARENT(sink));
  g_autofree char *text = g_str_has_prefix(error->message, OPENING)
                              ? g_strdup(error->message)
                              : g_strdup_printf(OPENING "%s would fail: %s", name, error->message);
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  gst_structure_set(fields, "objection", G_TYPE_STRING, valid, NULL);
  return TRUE;
}
