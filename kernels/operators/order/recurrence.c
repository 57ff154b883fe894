#include "kernels/operators/order/recurrence.h"

#include "common/batch/stats.h"
#include "kernels/operators/order/lanes.h"
#include "kernels/operators/order/recurrence-plan.h"

/* What depends on the input's columns. */
typedef struct {
  FlowEquations *equations;
  FlowRecurrencePlan *plans[2]; /* by whether they expect nulls */
} Method;

typedef struct {
  FlowTransform base;
  FlowLanes *lanes;
  Method method;
  gboolean expects_nulls; /* a state may have become null. Until then outputs need no validity. */
  FlowCarry carry;
} Recurrence;

static const FlowRecurrencePlan *plan_of(const Recurrence *recurrence) {
  return recurrence->method.plans[recurrence->expects_nulls];
}

static FlowBatch *project(Recurrence *recurrence, const FlowBatch *batch, FlowStream *stream, GError **error) {
  FlowBatch *projected = flow_projection_apply(plan_of(recurrence)->projection, batch, stream, error);
  if (!projected || recurrence->expects_nulls ||
      flow_node_is_true(flow_graph_root(projected->view.graph, FLOW_ROOT_VALUE(projected->schema->n_fields - 1))))
    return projected;
  flow_batch_unref(projected);
  recurrence->expects_nulls = TRUE;
  return flow_projection_apply(plan_of(recurrence)->projection, batch, stream, error);
}

/* Gives the roots of the output. */
static FlowRef *scan(Recurrence *recurrence, FlowWorkspace *work, const FlowBatch *batch, const FlowView *projected) {
  const FlowRecurrencePlan *plan = plan_of(recurrence);
  guint n_columns = plan->schema->n_fields;
  guint n_words = flow_reduction_word(&plan->reduction, plan->reduction.n_folds);
  FlowLineup lineup = flow_lanes_line_up(recurrence->lanes, work, batch);
  FlowScanning scanning = flow_lineup_scanning(&lineup, work, &plan->reduction, &recurrence->carry);
  const FlowRef *row = flow_work_import(work, projected, scanning.place);
  FlowRef *words = flow_work_refs(work, n_words);
  for (guint word = 0; word < n_words; word++)
    words[word] = row[FLOW_ROOT_VALUE(n_columns + word)];
  scanning.kind = plan->kind;
  scanning.kept = row[FLOW_ROOT_PREDICATE];
  scanning.words = words;

  g_autofree FlowTerm *terms = g_new(FlowTerm, n_columns);
  guint count = 0;
  for (guint i = 0; i < n_columns; i++)
    if (plan->is_computed[i])
      terms[count++] = (FlowTerm){row[FLOW_ROOT_VALUE(i)], row[FLOW_ROOT_VALID(i)]};
  flow_work_scan_terms(work, &scanning, terms, count);
  FlowRef *roots = flow_work_import(work, projected, NULL);
  for (guint i = n_columns; i-- > 0;)
    if (plan->is_computed[i]) {
      roots[FLOW_ROOT_VALUE(i)] = terms[--count].value;
      roots[FLOW_ROOT_VALID(i)] = terms[count].valid;
    }
  return roots;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Recurrence *recurrence = (Recurrence *)transform;
  if (batch->view.rows == 0)
    return TRUE;
  g_autoptr(FlowBatch) projected = project(recurrence, batch, stream, error);
  if (!projected)
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *roots = scan(recurrence, work, batch, &projected->view);
  FlowBatch *result = flow_work_batch(work, transform->schema, batch->view.rows, roots, projected->dictionaries);
  if (result) {
    result->view.trail = flow_stats_extend_trail(batch->view.trail, stream);
    g_ptr_array_add(output, result);
  }
  return flow_workspace_check(work, error);
}

static gboolean has_same_record(const Method *a, const Method *b) {
  const FlowReduction *folds[] = {&a->plans[0]->reduction, &b->plans[0]->reduction};
  gboolean is_same = folds[0]->n_folds == folds[1]->n_folds &&
                     memcmp(folds[0]->folds, folds[1]->folds, folds[0]->n_folds * sizeof(FlowFold)) == 0;
  for (guint state = 0; state < a->equations->n_states; state++)
    is_same &= a->equations->states[state].type == b->equations->states[state].type &&
               a->equations->states[state].may_be_null == b->equations->states[state].may_be_null;
  return is_same;
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Recurrence *recurrence = (Recurrence *)transform;
  Recurrence *other = (Recurrence *)successor;
  Method old = recurrence->method;
  if (!has_same_record(&old, &other->method) || !flow_lanes_take_input(recurrence->lanes, other->lanes))
    return FALSE;
  recurrence->method = other->method;
  other->method = old;
  return TRUE;
}

static void free_recurrence(FlowTransform *transform) {
  Recurrence *recurrence = (Recurrence *)transform;
  flow_carry_clear(&recurrence->carry);
  for (gsize i = 0; i < G_N_ELEMENTS(recurrence->method.plans); i++)
    g_clear_pointer(&recurrence->method.plans[i], flow_recurrence_plan_free);
  g_clear_pointer(&recurrence->method.equations, flow_equations_free);
  g_clear_pointer(&recurrence->lanes, flow_lanes_free);
  g_free(recurrence);
}

FlowTransform *flow_recurrence_new(FlowSchema *input, const FlowRecurrenceSettings *settings,
                                   FlowParameters *parameters, GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_recurrence};
  Recurrence *recurrence = g_new0(Recurrence, 1);
  recurrence->base.methods = &methods;
  g_autoptr(FlowTransform) transform = &recurrence->base;
  Method *method = &recurrence->method;
  recurrence->lanes = flow_lanes_new(input, settings->by, settings->runs, parameters, error);
  if (!recurrence->lanes)
    return NULL;
  method->equations = flow_equations_new(input, settings->init, settings->expr, FALSE, parameters, error);
  for (gsize i = 0; i < G_N_ELEMENTS(method->plans); i++)
    if (!method->equations || !(method->plans[i] = flow_recurrence_plan_new(method->equations, input, parameters,
                                                                            settings->may_be_parallel, i > 0, error)))
      return NULL;
  transform->schema = flow_schema_ref(method->plans[0]->schema);
  transform->most_rows = flow_lanes_most_rows(recurrence->lanes);
  return g_steal_pointer(&transform);
}
