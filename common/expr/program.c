#include "common/expr/program.h"

static void step_clear(gpointer step) {
  g_free(((FlowStringStep *)step)->text);
}

FlowProgram *flow_program_new(FlowSchema *input, FlowParameters *parameters) {
  FlowProgram *program = g_new(FlowProgram, 1);
  *program = (FlowProgram){
      .input = input ? flow_schema_ref(input) : flow_schema_new(),
      .parameters = parameters ? flow_parameters_ref(parameters) : flow_parameters_new(NULL, NULL),
      .builder = flow_builder_new(),
      .steps = g_array_new(FALSE, FALSE, sizeof(FlowStringStep)),
      .step_numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
      .definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
  };
  g_array_set_clear_func(program->steps, step_clear);
  return program;
}

void flow_program_free(FlowProgram *program) {
  flow_schema_unref(program->input);
  flow_parameters_unref(program->parameters);
  flow_builder_free(program->builder);
  g_array_unref(program->steps);
  g_hash_table_unref(program->step_numbers);
  g_hash_table_unref(program->definitions);
  g_free(program);
}

FlowValue flow_program_column(FlowProgram *program, guint column) {
  FlowType type = program->input->fields[column].type;
  FlowValue value = {.type = type, .term = flow_build_input_column(program->builder, column, type)};
  if (type == FLOW_TYPE_STRING)
    value.dictionary = flow_program_add_step(program, (FlowStringStep){FLOW_STRING_COLUMN, .subject = column});
  return value;
}

FlowValue flow_program_parameter(FlowProgram *program, guint parameter) {
  FlowType type = flow_parameters_value(program->parameters, parameter)->type;
  FlowValue value = {.type = type, .term.valid = flow_build_bool(program->builder, TRUE), .is_weak = TRUE};
  if (type == FLOW_TYPE_STRING) {
    value.term.value = flow_build_constant(program->builder, type, (FlowScalar){0});
    value.dictionary = flow_program_add_step(program, (FlowStringStep){FLOW_STRING_PARAMETER, .subject = parameter});
  } else {
    value.term.value = flow_build_leaf(program->builder, FLOW_OP_SCALAR, type, parameter);
  }
  return value;
}

FlowValue flow_program_constant(FlowProgram *program, const FlowConstant *constant) {
  FlowValue value = {.type = constant->type, .is_weak = TRUE};
  value.term.value = flow_build_constant(program->builder, constant->type, constant->value);
  value.term.valid = flow_build_bool(program->builder, !constant->is_null);
  if (constant->type == FLOW_TYPE_STRING) {
    FlowStringStep literal = {FLOW_STRING_LITERAL, .text = constant->is_null ? "" : constant->text};
    value.dictionary = flow_program_add_step(program, literal);
  }
  return value;
}

gboolean flow_program_node_constant(const FlowProgram *program, FlowRef ref, FlowScalar *value) {
  const FlowNode *node = flow_builder_node(program->builder, ref);
  if (node->op == FLOW_OP_CONSTANT)
    *value = node->constant;
  return node->op == FLOW_OP_CONSTANT;
}

gboolean flow_program_get_constant(const FlowProgram *program, const FlowValue *value, FlowConstant *constant) {
  FlowScalar valid = {0};
  if (!flow_program_node_constant(program, value->term.valid, &valid))
    return FALSE;
  *constant = (FlowConstant){.type = value->type, .is_null = !valid.u};
  if (constant->is_null)
    return TRUE;
  if (value->type != FLOW_TYPE_STRING)
    return flow_program_node_constant(program, value->term.value, &constant->value);
  constant->text = flow_program_step(program, value->dictionary)->text;
  return constant->text != NULL;
}

void flow_program_define(FlowProgram *program, const char *name, FlowValue value) {
  value.is_weak = value.is_untyped = FALSE;
  flow_program_define_weak(program, name, value);
}

void flow_program_define_weak(FlowProgram *program, const char *name, FlowValue value) {
  value.reads_item = TRUE;
  value.place = NULL;
  g_hash_table_insert(program->definitions, g_strdup(name), g_memdup2(&value, sizeof value));
}

const FlowValue *flow_program_definition(const FlowProgram *program, const char *name) {
  return g_hash_table_lookup(program->definitions, name);
}

void flow_program_forget_definitions(FlowProgram *program) {
  g_hash_table_remove_all(program->definitions);
}

guint flow_program_add_step(FlowProgram *program, FlowStringStep step) {
  g_autofree char *key =
      g_strdup_printf("%u %u %u %u %s", step.op, step.subject, step.other, step.parsed, step.text ? step.text : "");
  gpointer known = NULL;
  if (g_hash_table_lookup_extended(program->step_numbers, key, NULL, &known))
    return GPOINTER_TO_UINT(known);
  step.text = g_strdup(step.text);
  step.is_single = flow_string_op_is_source(step.op) ? step.op != FLOW_STRING_COLUMN
                                                     : flow_program_has_one_string(program, step.subject);
  g_hash_table_insert(program->step_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(program->steps->len));
  g_array_append_val(program->steps, step);
  return program->steps->len - 1;
}

const FlowStringStep *flow_program_step(const FlowProgram *program, guint step) {
  return &g_array_index(program->steps, FlowStringStep, step);
}

gboolean flow_program_has_one_string(const FlowProgram *program, guint step) {
  const FlowStringStep *giver = flow_program_step(program, step);
  return giver->is_single && giver->op != FLOW_STRING_MERGE;
}

guint flow_program_step_slot(const FlowProgram *program, guint step) {
  return flow_parameters_count(program->parameters) + step;
}
