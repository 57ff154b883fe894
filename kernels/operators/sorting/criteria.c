#include "kernels/operators/sorting/criteria.h"

#include "common/types/error.h"
#include "kernels/operators/frames/frame.h"
#include "kernels/operators/sorting/directions.h"

static gboolean add_keys(FlowCriteria *criteria, const GPtrArray *items, GError **error) {
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (criteria->n_keys == FLOW_SORT_MOST_KEYS)
      return flow_syntax_fail(item->expression, error, "A sort can have at most %d keys.", FLOW_SORT_MOST_KEYS);
    if (!flow_projection_add(criteria->projection, item->name, item->expression, TRUE, error))
      return FALSE;
    criteria->n_keys++;
  }
  return TRUE;
}

static gboolean is_only_column(FlowProgram *program, const GPtrArray *items) {
  if (program->input->n_fields != 1 || items->len != 1)
    return FALSE;
  FlowTerm key = flow_program_definition(program, ((const FlowItem *)items->pdata[0])->name)->term;
  FlowTerm column = flow_program_column(program, 0).term;
  return key.value == column.value && key.valid == column.valid;
}

static void describe_output(FlowCriteria *criteria, const FlowSchema *input) {
  FlowSchema *schema = criteria->schema = flow_schema_new_unframed(input);
  if (!flow_criteria_have_limit(criteria)) {
    schema->width = input->width;
    schema->height = input->height;
  }
  criteria->stays = g_new0(gboolean, input->n_fields + 1);
  for (guint i = 0; i < input->n_fields; i++) {
    const FlowField *field = &input->fields[i];
    flow_schema_append(schema, field->name, field->type);
    criteria->stays[i] = schema->width > 0 && g_strv_contains(flow_frame_positions, field->name);
  }
}

FlowCriteria *flow_criteria_new(FlowSchema *input, const FlowSortSettings *settings, FlowParameters *parameters,
                                GError **error) {
  g_autoptr(FlowCriteria) criteria = g_new(FlowCriteria, 1);
  *criteria = (FlowCriteria){.limit = settings->limit,
                             .descends = g_array_new(FALSE, TRUE, sizeof(gboolean)),
                             .projection = flow_projection_new(input, parameters),
                             .collations = g_new0(FlowCollation, FLOW_SORT_MOST_KEYS)};
  describe_output(criteria, input);
  g_autoptr(GPtrArray) groups = flow_parse_optional_items(settings->by, error);
  if (!groups || !add_keys(criteria, groups, error))
    return NULL;
  criteria->n_groups = groups->len;
  g_array_set_size(criteria->descends, groups->len);
  flow_projection_forget_names(criteria->projection);
  g_autoptr(GPtrArray) keys = flow_parse_sort_keys(settings->expr, criteria->descends, error);
  if (!keys || !add_keys(criteria, keys, error))
    return NULL;
  criteria->is_column = is_only_column(flow_projection_program(criteria->projection), keys) && !criteria->stays[0];
  for (guint column = 0; column < input->n_fields; column++)
    flow_projection_add_input(criteria->projection, column);
  flow_projection_seal(criteria->projection);
  return g_steal_pointer(&criteria);
}

void flow_criteria_free(FlowCriteria *criteria) {
  for (guint i = 0; i < criteria->n_keys; i++)
    flow_collation_clear(&criteria->collations[i]);
  g_free(criteria->collations);
  flow_projection_free(criteria->projection);
  g_array_unref(criteria->descends);
  g_free(criteria->stays);
  flow_schema_unref(criteria->schema);
  g_free(criteria);
}

FlowSortRow flow_criteria_collate(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                                  guint first_key, FlowCollation *collations, gboolean leads) {
  g_autoptr(FlowBatch) projected =
      work->error ? NULL : flow_projection_apply(criteria->projection, batch, work->stream, &work->error);
  if (!projected)
    return (FlowSortRow){0};
  const FlowRef *roots = flow_work_import(work, &projected->view, NULL);
  FlowSortKey *keys = flow_work_allocate(work, criteria->n_keys * sizeof *keys);
  for (guint i = first_key; i < criteria->n_keys; i++) {
    keys[i] = (FlowSortKey){{roots[FLOW_ROOT_VALUE(i)], roots[FLOW_ROOT_VALID(i)]},
                            g_array_index(criteria->descends, gboolean, i)};
    if (projected->dictionaries[i] && leads)
      flow_collation_set_reference(&collations[i], projected->dictionaries[i]);
    if (projected->dictionaries[i])
      keys[i].term.value = flow_collate(&collations[i], work, keys[i].term.value, projected->dictionaries[i]);
  }
  return (FlowSortRow){work->error ? NULL : keys + first_key, roots[FLOW_ROOT_PREDICATE],
                       &roots[FLOW_ROOT_VALUE(criteria->n_keys)]};
}

FlowSortRow flow_criteria_read(FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch, guint first_key) {
  return flow_criteria_collate(criteria, work, batch, first_key, criteria->collations, TRUE);
}

FlowRef *flow_criteria_move(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                            FlowRef position) {
  position = flow_build_cast(work->builder, FLOW_TYPE_I64, position);
  FlowRef *roots = flow_work_import(work, &batch->view, &position);
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(work->builder, TRUE);
  const FlowRef *unmoved = criteria->schema->width > 0 ? flow_work_import(work, &batch->view, NULL) : NULL;
  for (guint i = 0; unmoved && i < criteria->schema->n_fields; i++)
    if (criteria->stays[i])
      memcpy(&roots[FLOW_ROOT_VALUE(i)], &unmoved[FLOW_ROOT_VALUE(i)], 2 * sizeof *roots);
  return roots;
}

FlowBatch *flow_criteria_gather(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch, gint64 rows,
                                FlowRef position) {
  return flow_work_batch(work, criteria->schema, rows, flow_criteria_move(criteria, work, batch, position),
                         batch->dictionaries);
}
