#include "kernels/operators/order/equations.h"

#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"

#include <math.h>

/* Finding their types, and whether they are affine, takes time that grows as the square of their number. */
enum { MOST_STATES = 1024 };

static const FlowItem *init_at(const FlowEquations *equations, guint state) {
  return equations->inits->pdata[state];
}

/* The last of the first `count` items that has this name, or NULL. */
static const FlowItem *find_item(const GPtrArray *items, guint count, const char *name) {
  while (count-- > 0)
    if (g_str_equal(((const FlowItem *)items->pdata[count])->name, name))
      return items->pdata[count];
  return NULL;
}

/* Checks and defines some items, and gives each state's value after them. */
static gboolean define_items(const FlowEquations *equations, FlowProgram *program, const GPtrArray *items,
                             gboolean stays_weak, FlowValue *values, GError **error) {
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    FlowValue value = {0};
    if (!flow_check(program, item->expression, &value, error))
      return FALSE;
    (stays_weak ? flow_program_define_weak : flow_program_define)(program, item->name, value);
  }
  for (guint state = 0; state < equations->n_states; state++)
    values[state] = *flow_program_definition(program, equations->states[state].name);
  return TRUE;
}

static gboolean take_row(const FlowEquations *equations, FlowProgram *program, gboolean stays_weak, FlowValue *values,
                         GError **error) {
  flow_program_forget_definitions(program);
  for (guint state = 0; state < equations->n_states; state++)
    (stays_weak ? flow_program_define_weak : flow_program_define)(program, equations->states[state].name,
                                                                  values[state]);
  return define_items(equations, program, equations->items, stays_weak, values, error);
}

static gboolean is_fraction(const FlowProgram *program, const FlowValue *value) {
  FlowConstant constant = {0};
  if (!flow_type_is_float(value->type) || !flow_program_get_constant(program, value, &constant))
    return FALSE;
  double number = flow_op_compute_cast(FLOW_TYPE_F64, value->type, constant.value).f64;
  return floor(number) < number;
}

gboolean flow_equations_start(const FlowEquations *equations, FlowProgram *program, FlowTerm *terms, GError **error) {
  g_autofree FlowValue *values = g_new0(FlowValue, equations->n_states);
  flow_program_forget_definitions(program);
  if (!define_items(equations, program, equations->inits, TRUE, values, error))
    return FALSE;
  for (guint state = 0; state < equations->n_states; state++) {
    values[state].place = init_at(equations, state)->expression;
    values[state].reads_item = FALSE;
    FlowType type = equations->states[state].type;
    if (!flow_type_is_float(type) && is_fraction(program, &values[state]))
      return flow_syntax_fail(
          values[state].place, error,
          "The state '%s' has its update's type, %s, which cannot hold this fraction. Cast the update, as in f64(...).",
          equations->states[state].name, flow_type_name(type));
    if (!flow_value_convert(program, &values[state], type, error))
      return FALSE;
    terms[state] = values[state].term;
  }
  return TRUE;
}

gboolean flow_equations_step(const FlowEquations *equations, FlowProgram *program, const FlowTerm *prior,
                             FlowTerm *terms, GError **error) {
  g_autofree FlowValue *values = g_new0(FlowValue, equations->n_states);
  for (guint state = 0; state < equations->n_states; state++)
    values[state] = (FlowValue){equations->states[state].type, .term = prior[state]};
  if (!take_row(equations, program, FALSE, values, error))
    return FALSE;
  for (guint state = 0; state < equations->n_states; state++)
    terms[state] = values[state].term;
  return TRUE;
}

void flow_equations_name_unknowns(const FlowEquations *equations, FlowProgram *program, FlowTerm *terms) {
  for (guint state = 0; state < equations->n_states; state++) {
    terms[state] =
        flow_build_input_column(program->builder, program->input->n_fields + state, equations->states[state].type);
    if (!equations->states[state].may_be_null)
      terms[state].valid = flow_build_bool(program->builder, TRUE);
  }
}

static gboolean have_same_types(const FlowValue *a, const FlowValue *b, guint count) {
  for (guint i = 0; i < count; i++)
    if (a[i].type != b[i].type || a[i].is_weak != b[i].is_weak || a[i].is_untyped != b[i].is_untyped ||
        a[i].reads_item != b[i].reads_item)
      return FALSE;
  return TRUE;
}

/* Takes rows until the types stay as they are. At first a state that is made of literals counts as one, so that with
 * `s = 0` the update `0.9 * s + x` has the type of an f32 x. A type needs a row to pass from one state to another. */
static gboolean find_types(FlowEquations *equations, FlowProgram *program, GError **error) {
  guint n_states = equations->n_states;
  g_autofree FlowValue *values = g_new0(FlowValue, n_states);
  if (!define_items(equations, program, equations->inits, TRUE, values, error))
    return FALSE;
  for (guint row = 0; row < n_states; row++) {
    g_autofree FlowValue *before = g_memdup2(values, n_states * sizeof *values);
    if (!take_row(equations, program, TRUE, values, error))
      return FALSE;
    if (have_same_types(before, values, n_states))
      break;
  }
  guint changed = 0;
  for (guint row = 0; row < 4 * n_states && changed < n_states; row++) {
    for (guint state = 0; state < n_states; state++)
      equations->states[state].type = values[state].type;
    if (!take_row(equations, program, FALSE, values, error))
      return FALSE;
    for (changed = 0; changed < n_states && values[changed].type == equations->states[changed].type;)
      changed++;
  }
  if (changed < n_states)
    return flow_syntax_fail(init_at(equations, changed)->expression, error,
                            "The type of the state '%s' changes from row to row. Cast its update, as in f64(...).",
                            equations->states[changed].name);
  for (guint state = 0; state < n_states; state++)
    if (values[state].type == FLOW_TYPE_STRING)
      return flow_syntax_fail(init_at(equations, state)->expression, error,
                              "The state '%s' would be a string, which no state can be. Number its values instead.",
                              equations->states[state].name);
  return TRUE;
}

static gboolean find_nulls(FlowEquations *equations, FlowProgram *program, GError **error) {
  g_autofree FlowTerm *terms = g_new0(FlowTerm, equations->n_states);
  if (!flow_equations_start(equations, program, terms, error))
    return FALSE;
  for (guint row = 0; row <= equations->n_states; row++) {
    gboolean has_changed = row == 0;
    for (guint state = 0; state < equations->n_states; state++) {
      gboolean may_be_null = terms[state].valid != flow_build_bool(program->builder, TRUE);
      has_changed |= may_be_null && !equations->states[state].may_be_null;
      equations->states[state].may_be_null |= may_be_null;
    }
    if (!has_changed)
      break;
    flow_equations_name_unknowns(equations, program, terms);
    if (!flow_equations_step(equations, program, terms, terms, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean list_states(FlowEquations *equations, GError **error) {
  if (equations->inits->len > MOST_STATES)
    return flow_fail(error, FLOW_ERROR_SETTING, "A recurrence can have at most %d states, not %u.", MOST_STATES,
                     equations->inits->len);
  equations->n_states = equations->inits->len;
  equations->states = g_new0(FlowState, equations->n_states);
  gboolean updates = FALSE;
  for (guint state = 0; state < equations->n_states; state++) {
    const FlowItem *init = init_at(equations, state);
    if (!init->is_named)
      return flow_syntax_fail(init->expression, error, "Each item of init names a state, as in s = 0.");
    if (find_item(equations->inits, state, init->name))
      return flow_syntax_fail(init->expression, error, "init gives the state '%s' twice.", init->name);
    equations->states[state].name = init->name;
    updates |= find_item(equations->items, equations->items->len, init->name) != NULL;
  }
  return updates || flow_fail(error, FLOW_ERROR_SETTING, "expr changes no state. Start an item with \"%s =\".",
                              init_at(equations, 0)->name);
}

FlowEquations *flow_equations_new(FlowSchema *input, const char *init, const char *expr, gboolean has_neighbours,
                                  FlowParameters *parameters, GError **error) {
  FlowEquations *equations = g_new0(FlowEquations, 1);
  equations->inits = flow_parse_items(init, error);
  equations->items = equations->inits ? flow_parse_items(expr, error) : NULL;
  g_autoptr(FlowProgram) program = flow_program_new(input, parameters);
  program->neighbours = has_neighbours ? FLOW_NEIGHBOURS_AS_NAMES : FLOW_NEIGHBOURS_REFUSED;
  if (equations->items && list_states(equations, error) && find_types(equations, program, error) &&
      find_nulls(equations, program, error))
    return equations;
  flow_equations_free(equations);
  return NULL;
}

void flow_equations_free(FlowEquations *equations) {
  g_clear_pointer(&equations->inits, g_ptr_array_unref);
  g_clear_pointer(&equations->items, g_ptr_array_unref);
  g_free(equations->states);
  g_free(equations);
}
