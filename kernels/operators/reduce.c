#include "kernels/operators/reduce.h"

#include "kernels/operators/groups.h"
#include "kernels/operators/summary.h"

typedef struct {
  FlowTransform base;
  FlowSummary *summary;
  FlowGroups groups;
} Reduce;

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                        GError **error) {
  g_auto(FlowView) lifted = {0};
  return batch->view.rows == 0 || flow_groups_add(&((Reduce *)transform)->groups, batch, stream, &lifted, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Reduce *reduce = (Reduce *)transform;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  gint64 count = 0;
  const FlowRef *words = flow_groups_finish(&reduce->groups, work, &count);
  return flow_summary_give(reduce->summary, work, count, NULL, words, output, error);
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  return flow_summary_take_input(((Reduce *)transform)->summary, ((Reduce *)successor)->summary);
}

static void free_reduce(FlowTransform *transform) {
  Reduce *reduce = (Reduce *)transform;
  flow_groups_clear(&reduce->groups);
  flow_summary_free(reduce->summary);
  g_free(reduce);
}

FlowTransform *flow_reduce_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                               GError **error) {
  static const FlowTransformClass methods = {process, drain, carry_on, .free = free_reduce};
  g_autoptr(FlowSummary) summary = flow_summary_new(input, expr, by, parameters, error);
  if (!summary || !flow_summary_seal(summary, NULL, parameters, FLOW_RECORDS_IN_REDUCER, error))
    return NULL;
  Reduce *reduce = g_new0(Reduce, 1);
  reduce->base = (FlowTransform){&methods, .schema = flow_schema_ref(flow_projection_schema(summary->results))};
  reduce->groups.aggregation = summary->aggregation;
  reduce->base.most_rows = flow_groups_most_rows(&reduce->groups);
  reduce->summary = g_steal_pointer(&summary);
  return &reduce->base;
}
