#include "common/expr/parameters.h"

#include "common/expr/checker.h"
#include "common/expr/function.h"
#include "common/types/suggest.h"

typedef struct {
  char *name;
  FlowConstant constant;
  gboolean is_timestamp_text;
} Parameter;

struct FlowParameters {
  GArray *list;        /* of Parameter */
  GHashTable *numbers; /* by name, from 1 */
};

static Parameter *parameter_at(const FlowParameters *parameters, guint parameter) {
  return &g_array_index(parameters->list, Parameter, parameter);
}

static void parameter_clear(gpointer data) {
  Parameter *parameter = data;
  g_free(parameter->name);
  g_free(parameter->constant.text);
}

static void parameters_clear(gpointer parameters) {
  g_hash_table_unref(((FlowParameters *)parameters)->numbers);
  g_array_unref(((FlowParameters *)parameters)->list);
}

static void append(FlowParameters *parameters, Parameter parameter) {
  g_array_append_val(parameters->list, parameter);
  g_hash_table_insert(parameters->numbers, parameter.name, GUINT_TO_POINTER(parameters->list->len));
}

FlowParameters *flow_parameters_ref(FlowParameters *parameters) {
  return g_atomic_rc_box_acquire(parameters);
}

void flow_parameters_unref(FlowParameters *parameters) {
  g_atomic_rc_box_release_full(parameters, parameters_clear);
}

static gboolean fail_unknown(const FlowParameters *known, const FlowItem *item, GError **error) {
  g_autofree const char **names = g_new(const char *, known->list->len);
  for (guint i = 0; i < known->list->len; i++)
    names[i] = flow_parameters_name(known, i);
  const char *nearest = flow_suggest(item->name, names, known->list->len);
  if (nearest)
    return flow_syntax_fail(item->expression, error, "There is no parameter '%s'. Did you mean '%s'?", item->name,
                            nearest);
  return flow_syntax_fail(
      item->expression, error,
      "There is no parameter '%s'. To add one, set it together with a new expr, or stop the element.", item->name);
}

/* A float may round; any other type must hold the value exactly. */
static gboolean can_hold(FlowProgram *program, FlowType type, FlowValue value) {
  if (value.type == type || (value.type == FLOW_TYPE_STRING && type == FLOW_TYPE_TIMESTAMP))
    return TRUE;
  if (!flow_type_is_number(value.type) || !flow_type_is_number(type))
    return FALSE;
  FlowValue sides[2] = {value, flow_value_cast(program, value, type)};
  return flow_type_is_float(type) || (flow_function_call(program, "==", value.place, sides, 2, &value, NULL) &&
                                      flow_node_is_true(flow_builder_node(program->builder, value.term.value)));
}

/* Gives a new value the type that its parameter has already. */
static gboolean fit(FlowProgram *program, const FlowParameters *known, const FlowItem *item, FlowValue *value,
                    GError **error) {
  gint number = flow_parameters_find(known, item->name);
  if (number < 0)
    return fail_unknown(known, item, error);
  const Parameter *parameter = parameter_at(known, number);
  FlowType type = parameter->constant.type;
  if (!can_hold(program, type, *value))
    return flow_syntax_fail(
        item->expression, error, "The parameter '%s' has type %s, from its first value, and cannot hold this one.%s",
        item->name, flow_type_name(type),
        flow_type_is_integer(type) && flow_type_is_float(value->type) ? " For a float, start it as 1.0 and not 1."
                                                                      : "");
  FlowValue time = *value;
  return (!parameter->is_timestamp_text || flow_value_convert(program, &time, FLOW_TYPE_TIMESTAMP, error)) &&
         flow_value_convert(program, value, type, error);
}

static gboolean add_item(FlowParameters *parameters, FlowProgram *program, const FlowParameters *known,
                         const FlowItem *item, GError **error) {
  if (!item->is_named)
    return flow_syntax_fail(item->expression, error, "A parameter needs a name and a value, as in gain = 1.5.");
  if (flow_parameters_contain(parameters, item->name))
    return flow_syntax_fail(item->expression, error, "The parameter '%s' is given twice.", item->name);
  FlowValue value = {0};
  FlowConstant constant = {0};
  if (!flow_check(program, item->expression, &value, error) || !flow_check_constant(program, &value, &constant, error))
    return FALSE;
  if (constant.is_null)
    return flow_syntax_fail(item->expression, error, "A parameter cannot be null, and this is.");
  if (known && !(fit(program, known, item, &value, error) && flow_check_constant(program, &value, &constant, error)))
    return FALSE;
  flow_program_define(program, item->name, value);
  constant.text = g_strdup(constant.text);
  append(parameters, (Parameter){g_strdup(item->name), .constant = constant});
  return TRUE;
}

static FlowParameters *new_empty(void) {
  FlowParameters *parameters = g_atomic_rc_box_new(FlowParameters);
  parameters->list = g_array_new(FALSE, FALSE, sizeof(Parameter));
  g_array_set_clear_func(parameters->list, parameter_clear);
  parameters->numbers = g_hash_table_new(g_str_hash, g_str_equal);
  return parameters;
}

/* With `known`, these are new values for some of those and, if `may_add`, further parameters. */
static FlowParameters *parse(const char *text, const FlowParameters *known, gboolean may_add, GError **error) {
  g_autoptr(FlowParameters) parameters = new_empty();
  if (flow_syntax_is_blank(text))
    return g_steal_pointer(&parameters);
  g_autoptr(GPtrArray) items = flow_parse_items(text, error);
  if (!items)
    return NULL;
  g_autoptr(FlowProgram) program = flow_program_new(NULL, NULL);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    gboolean is_added = !known || (may_add && !flow_parameters_contain(known, item->name));
    if (!add_item(parameters, program, is_added ? NULL : known, item, error))
      return NULL;
  }
  return g_steal_pointer(&parameters);
}

FlowParameters *flow_parameters_new(const char *text, GError **error) {
  return parse(text, NULL, TRUE, error);
}

void flow_parameters_assign(FlowParameters *parameters, const FlowParameters *values) {
  for (guint i = 0; i < values->list->len; i++) {
    Parameter given = *parameter_at(values, i);
    given.constant.text = g_strdup(given.constant.text);
    gint number = flow_parameters_find(parameters, given.name);
    if (number < 0) {
      given.name = g_strdup(given.name);
      append(parameters, given);
    } else {
      g_free(parameter_at(parameters, number)->constant.text);
      parameter_at(parameters, number)->constant = given.constant;
    }
  }
}

FlowParameters *flow_parameters_copy(const FlowParameters *parameters) {
  FlowParameters *copy = new_empty();
  flow_parameters_assign(copy, parameters);
  return copy;
}

static gboolean change(FlowParameters *parameters, const char *text, gboolean may_add, GError **error) {
  g_autoptr(FlowParameters) changes = parse(text, parameters, may_add, error);
  if (changes)
    flow_parameters_assign(parameters, changes);
  return changes != NULL;
}

gboolean flow_parameters_update(FlowParameters *parameters, const char *text, GError **error) {
  return change(parameters, text, FALSE, error);
}

gboolean flow_parameters_extend(FlowParameters *parameters, const char *text, GError **error) {
  return change(parameters, text, TRUE, error);
}

guint flow_parameters_count(const FlowParameters *parameters) {
  return parameters->list->len;
}

gint flow_parameters_find(const FlowParameters *parameters, const char *name) {
  return GPOINTER_TO_INT(g_hash_table_lookup(parameters->numbers, name)) - 1;
}

gboolean flow_parameters_contain(const FlowParameters *parameters, const char *name) {
  return flow_parameters_find(parameters, name) >= 0;
}

const char *flow_parameters_name(const FlowParameters *parameters, guint parameter) {
  return parameter_at(parameters, parameter)->name;
}

const FlowConstant *flow_parameters_value(const FlowParameters *parameters, guint parameter) {
  return &parameter_at(parameters, parameter)->constant;
}

void flow_parameters_require_timestamp(FlowParameters *parameters, guint parameter) {
  parameter_at(parameters, parameter)->is_timestamp_text = TRUE;
}
