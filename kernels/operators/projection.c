#include "kernels/operators/projection.h"

#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "kernels/operators/frames/reuse.h"
#include "kernels/operators/string-tables.h"

typedef struct {
  guint column;
  guint step; /* that gives its dictionary */
} StringOutput;

struct FlowProjection {
  FlowProgram *program;
  FlowSchema *schema;
  GArray *roots;   /* of FlowRef, laid out as a batch's */
  GArray *strings; /* of StringOutput */

  /* Made when it is sealed. */
  FlowStage *stage;
  FlowBinding *bindings;
  FlowStringTables *tables;
  guint *reads; /* of each input column, if any is read in another row */
};

FlowProjection *flow_projection_new(FlowSchema *input, FlowParameters *parameters) {
  FlowProjection *projection = g_new0(FlowProjection, 1);
  projection->program = flow_program_new(input, parameters);
  projection->schema = flow_schema_new_shaped_as(input);
  projection->roots = g_array_new(FALSE, FALSE, sizeof(FlowRef));
  projection->strings = g_array_new(FALSE, FALSE, sizeof(StringOutput));

  FlowBuilder *builder = projection->program->builder;
  FlowRef predicate = flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_BOOL, FLOW_ROOT_PREDICATE);
  FlowRef row = flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_I64, FLOW_ROOT_ROW);
  g_array_append_val(projection->roots, predicate);
  g_array_append_val(projection->roots, row);
  return projection;
}

void flow_projection_free(FlowProjection *projection) {
  g_clear_pointer(&projection->tables, flow_string_tables_free);
  g_clear_pointer(&projection->stage, flow_stage_free);
  g_free(projection->bindings);
  g_free(projection->reads);
  g_array_unref(projection->strings);
  g_array_unref(projection->roots);
  flow_schema_unref(projection->schema);
  flow_program_free(projection->program);
  g_free(projection);
}

void flow_projection_add_value(FlowProjection *projection, const char *name, const FlowValue *value) {
  g_assert(!projection->stage);
  StringOutput string = {projection->schema->n_fields, value->dictionary};
  if (value->type == FLOW_TYPE_STRING)
    g_array_append_val(projection->strings, string);
  flow_schema_append(projection->schema, name, value->type);
  g_array_append_val(projection->roots, value->term.value);
  g_array_append_val(projection->roots, value->term.valid);
}

gboolean flow_projection_add(FlowProjection *projection, const char *name, const FlowSyntax *expression,
                             gboolean defines, GError **error) {
  FlowValue value = {0};
  if (!flow_check(projection->program, expression, &value, error))
    return FALSE;
  flow_projection_add_value(projection, name, &value);
  if (defines)
    flow_program_define(projection->program, name, value);
  return TRUE;
}

void flow_projection_add_input(FlowProjection *projection, guint column) {
  FlowValue value = flow_program_column(projection->program, column);
  flow_projection_add_value(projection, projection->program->input->fields[column].name, &value);
}

gboolean flow_projection_define(FlowProjection *projection, const char *name, const FlowSyntax *expression,
                                GError **error) {
  FlowValue value = {0};
  if (!flow_check(projection->program, expression, &value, error))
    return FALSE;
  flow_program_define(projection->program, name, value);
  return TRUE;
}

gboolean flow_projection_add_defined(FlowProjection *projection, const char *name) {
  const FlowValue *value = flow_program_definition(projection->program, name);
  if (value)
    flow_projection_add_value(projection, name, value);
  return value != NULL;
}

void flow_projection_add_all(FlowProjection *projection, guint n_inputs, const GPtrArray *items) {
  g_autoptr(GHashTable) added = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < n_inputs; i++) {
    char *name = projection->program->input->fields[i].name;
    if (!g_hash_table_add(added, name) || !flow_projection_add_defined(projection, name))
      flow_projection_add_input(projection, i);
  }
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (g_hash_table_add(added, item->name))
      flow_projection_add_defined(projection, item->name);
  }
}

void flow_projection_forget_names(FlowProjection *projection) {
  flow_program_forget_definitions(projection->program);
}

gboolean flow_projection_add_filter(FlowProjection *projection, const FlowSyntax *condition, GError **error) {
  FlowValue value = {0};
  if (!flow_check(projection->program, condition, &value, error))
    return FALSE;
  if (value.type != FLOW_TYPE_BOOL && !value.is_untyped)
    return flow_syntax_fail(
        condition, error, "A condition must be a bool, but this has type %s. Compare it with something, as in x != 0.",
        flow_type_name(value.type));
  FlowBuilder *builder = projection->program->builder;
  FlowTerm term = flow_value_cast(projection->program, value, FLOW_TYPE_BOOL).term;
  FlowRef is_true = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, term.valid, term.value);
  FlowRef *predicate = &g_array_index(projection->roots, FlowRef, FLOW_ROOT_PREDICATE);
  *predicate = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, *predicate, is_true);
  projection->schema->width = projection->schema->height = 0;
  return TRUE;
}

FlowProgram *flow_projection_program(const FlowProjection *projection) {
  return projection->program;
}

void flow_projection_add_node(FlowProjection *projection, FlowRef node) {
  FlowBuilder *builder = projection->program->builder;
  FlowTerm term = {node, flow_build_bool(builder, TRUE)};
  flow_projection_add_value(projection, "", &(FlowValue){flow_builder_node(builder, node)->type, .term = term});
}

FlowSchema *flow_projection_schema(const FlowProjection *projection) {
  return projection->schema;
}

void flow_projection_seal(FlowProjection *projection) {
  const FlowProgram *program = projection->program;
  const FlowRef *roots = &g_array_index(projection->roots, FlowRef, 0);
  projection->stage = flow_stage_new(program->builder, roots, projection->roots->len);
  projection->bindings = g_new0(FlowBinding, flow_program_step_slot(program, program->steps->len) + 1);
  projection->tables = flow_string_tables_new(program, projection->bindings);
  projection->reads = flow_reuse_count_reads(flow_stage_graph(projection->stage), program->input->n_fields);
}

gboolean flow_projection_reads_neighbours(const FlowProjection *projection) {
  return projection->reads != NULL;
}

FlowBatch *flow_projection_apply(FlowProjection *projection, const FlowBatch *batch, FlowStream *stream,
                                 GError **error) {
  g_autoptr(FlowBatch) stored = NULL;
  if (projection->reads && !flow_reuse_store_costly(batch, projection->reads, stream, &stored, error))
    return NULL;
  batch = stored ? stored : batch;
  const FlowParameters *parameters = projection->program->parameters;
  for (guint i = flow_parameters_count(parameters); i-- > 0;)
    projection->bindings[i].scalar = flow_parameters_value(parameters, i)->value;
  if (!flow_string_tables_update(projection->tables, batch, stream, error))
    return NULL;

  FlowView view = {0};
  flow_stage_apply(projection->stage, &batch->view, projection->bindings, &view);
  view.trail = batch->view.trail;
  FlowBatch *result = flow_batch_new(projection->schema, batch->device, &view);
  for (guint i = 0; i < projection->strings->len; i++) {
    StringOutput string = g_array_index(projection->strings, StringOutput, i);
    result->dictionaries[string.column] =
        flow_dictionary_ref(flow_string_tables_dictionary(projection->tables, string.step));
  }
  return result;
}
