/* The properties that operators share. */
#include "plugins/base/operator.h"

#include "common/expr/syntax.h"
#include "plugins/base/messages.h"

void flow_operator_class_add_expr(FlowOperatorClass *klass, const char *blurb) {
  flow_class_add_live_text(klass, "expr", blurb);
  flow_class_add_live_text(klass, "params",
                           "Named constants, such as \"gain = 1.5\", whose values can be changed while playing");
}

void flow_operator_class_add_fuse(FlowOperatorClass *klass) {
  flow_class_add_flag(klass, "fuse", "Leave the work to the kernel of the element that needs the values", TRUE);
}

void flow_operator_class_add_by(FlowOperatorClass *klass) {
  flow_class_add_text(klass, "by", "The keys, such as \"borough, h = hour(time)\"; one group if unset", NULL);
  flow_class_add_flag(klass, "runs", "A group is a run of equal keys, and is finished when the run ends", FALSE);
}

void flow_operator_class_add_per(FlowOperatorClass *klass) {
  flow_class_add_text(klass, "per", "What to work on at a time: stream, frame, or auto for frame if there are frames",
                      "auto");
}

gboolean flow_operator_require(FlowOperator *self, const char *name, const char *what, GError **error) {
  return !flow_syntax_is_blank(flow_setting_text(self, name)) ||
         flow_fail(error, FLOW_ERROR_SETTING, "Set %s to %s.", name, what);
}

gboolean flow_operator_check_items(FlowOperator *self, const char *name, GError **error) {
  const char *text = flow_setting_text(self, name);
  g_autoptr(GPtrArray) items = text ? flow_parse_items(text, error) : NULL;
  return !text || items;
}

gboolean flow_operator_check_by(FlowOperator *self, GError **error) {
  if (flow_setting_flag(self, "runs") && flow_syntax_is_blank(flow_setting_text(self, "by")))
    return flow_fail(error, FLOW_ERROR_SETTING, "runs=true needs by, the keys whose runs are the groups.");
  if (flow_has_setting(self, "per") &&
      !flow_setting_choice(self, "per", FLOW_WORDS("stream", "frame", "auto"), &(int){0}, error))
    return FALSE;
  return flow_operator_check_items(self, "by", error);
}

gboolean flow_operator_get_per(FlowOperator *self, const FlowSchema *input, gboolean *per_frame, GError **error) {
  const char *per = flow_setting_text(self, "per");
  *per_frame = input->width > 0 && g_strcmp0(per, "stream") != 0;
  return input->width > 0 || g_strcmp0(per, "frame") != 0 ||
         flow_fail(error, FLOW_ERROR_SETTING, "per=frame needs framed data. " FLOW_FRAMING_ADVICE);
}

FlowTransform *flow_operator_create_grouped(FlowOperator *self, FlowGroupedMaker make, gboolean summarises,
                                            FlowSchema *input, FlowParameters *parameters, GError **error) {
  gboolean per_frame = FALSE;
  if (!flow_operator_get_per(self, input, &per_frame, error))
    return NULL;
  FlowGrouping grouping = {flow_setting_text(self, "by"), flow_setting_flag(self, "runs")};
  return per_frame
             ? flow_per_frame_new(input, &(FlowPerFrameSettings){make, self, grouping, summarises}, parameters, error)
             : make(self, input, grouping, parameters, error);
}
