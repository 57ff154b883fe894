#include "kernels/operators/order/recurrence-plan.h"

#include "common/batch/affine.h"
#include "kernels/operators/keys.h"
#include "kernels/operators/order/affine-form.h"

/* Where a state lies in the record. In order, each has two words: flags as those of an affine fold, and its bits. */
typedef struct {
  guint group;       /* the first of the states that it shares a fold with */
  int number, count; /* among those, and of those */
  guint flags;       /* the fold's first word */
  int result;        /* its own word, counted from that; also the flag that says that it is null */
} Place;

typedef struct {
  const FlowEquations *equations;
  FlowProgram *program;
  FlowBuilder *builder;
  GPtrArray *forms; /* NULL if it runs in order */
  Place *places;
  GArray *folds;
  guint n_words;
} Planner;

static const FlowAffineForm *form_at(const Planner *planner, guint state) {
  return planner->forms->pdata[state];
}

/* Puts states that depend on each other in one group. Returns whether each group fits in a fold. */
static gboolean group_states(const Planner *planner) {
  guint n_states = planner->equations->n_states;
  Place *places = planner->places;
  for (guint state = 0; state < n_states; state++)
    places[state] = (Place){.group = state};
  FlowRef no = flow_build_bool(planner->builder, FALSE);
  for (guint pair = 0; planner->forms && pair < n_states * n_states; pair++) {
    guint groups[] = {places[pair / n_states].group, places[pair % n_states].group};
    if (form_at(planner, pair / n_states)->factors[pair % n_states].valid == no || groups[0] == groups[1])
      continue;
    for (guint state = 0; state < n_states; state++)
      if (places[state].group == MAX(groups[0], groups[1]))
        places[state].group = MIN(groups[0], groups[1]);
  }
  for (guint state = 0; state < n_states; state++)
    if ((places[state].number = places[places[state].group].count++) >= FLOW_AFFINE_MOST_VALUES)
      return FALSE;
  return TRUE;
}

static void lay_out(Planner *planner) {
  if (!group_states(planner)) {
    g_clear_pointer(&planner->forms, g_ptr_array_unref);
    group_states(planner);
  }
  for (guint state = 0; state < planner->equations->n_states; state++) {
    Place *place = &planner->places[state];
    place->count = planner->places[place->group].count;
    place->result = planner->forms ? flow_affine_result(place->count, place->number) : 1;
    place->flags = place->group == state ? planner->n_words : planner->places[place->group].flags;
    if (place->group != state)
      continue;
    FlowFold fold = planner->forms ? flow_affine_fold(place->count, form_at(planner, state)->wraps) : FLOW_FOLD_ADD;
    for (guint copies = planner->forms ? 1 : 2; copies-- > 0; planner->n_words += (guint)flow_fold_words(fold))
      g_array_append_val(planner->folds, fold);
  }
}

static FlowRef read_flag(FlowBuilder *builder, FlowRef flags, int flag) {
  return flow_build_cast(builder, FLOW_TYPE_BOOL, flow_build_with(builder, FLOW_OP_BIT_AND, flags, (gint64)1 << flag));
}

static void write_flag(FlowBuilder *builder, FlowRef *flags, int flag, FlowRef is_set) {
  FlowRef bit = flow_build_if(builder, is_set, flow_build_u64(builder, (guint64)1 << flag), flow_build_u64(builder, 0));
  *flags = flow_build_binary(builder, FLOW_OP_BIT_OR, *flags, bit);
}

/* An affine fold holds every float as an f64. */
static FlowType stored_type(const Planner *planner, guint state) {
  FlowType type = planner->equations->states[state].type;
  return planner->forms && flow_type_is_float(type) ? FLOW_TYPE_F64 : type;
}

static FlowTerm read_state(const Planner *planner, guint state, FlowTerm start, gboolean expects_nulls) {
  FlowBuilder *builder = planner->builder;
  const Place *place = &planner->places[state];
  const FlowState *about = &planner->equations->states[state];
  FlowRef flags = flow_build_leaf(builder, FLOW_OP_PRIOR_STATE, FLOW_TYPE_U64, place->flags);
  FlowRef bits = flow_build_leaf(builder, FLOW_OP_PRIOR_STATE, FLOW_TYPE_U64, place->flags + (guint)place->result);
  FlowRef value =
      flow_build_cast(builder, about->type, flow_build_from_bits(builder, stored_type(planner, state), bits));
  FlowRef valid = expects_nulls && about->may_be_null
                      ? flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, read_flag(builder, flags, place->result))
                      : flow_build_bool(builder, TRUE);
  FlowRef has_started = read_flag(builder, flags, 0);
  return (FlowTerm){flow_build_if(builder, has_started, value, start.value),
                    flow_build_if(builder, has_started, valid, start.valid)};
}

/* Writes a term to a word of a fold, and whether it is null to that word's flag. */
static void write_term(FlowBuilder *builder, FlowRef *fold, int word, FlowTerm term) {
  fold[word] = flow_build_bits(builder, term.value);
  write_flag(builder, fold, word, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, term.valid));
}

static void write_state(const Planner *planner, guint state, FlowTerm result, FlowRef *words) {
  FlowBuilder *builder = planner->builder;
  const Place *place = &planner->places[state];
  FlowRef *fold = words + place->flags;
  if (place->number == 0)
    fold[0] = flow_build_u64(builder, 1);
  result.value = flow_build_cast(builder, stored_type(planner, state), result.value);
  write_term(builder, fold, place->result, result);
  if (!planner->forms)
    return;
  const FlowAffineForm *form = form_at(planner, state);
  write_term(builder, fold, flow_affine_offset(place->count, place->number), form->offset);
  for (guint of = 0; of < planner->equations->n_states; of++) {
    if (planner->places[of].group != place->group)
      continue;
    int word = flow_affine_factor(place->count, place->number, planner->places[of].number);
    fold[word] = flow_build_bits(builder, form->factors[of].value);
    write_flag(builder, fold, word, form->factors[of].valid);
  }
}

static gboolean find_forms(Planner *planner, GError **error) {
  guint n_states = planner->equations->n_states;
  g_autofree FlowTerm *unknowns = g_new(FlowTerm, n_states);
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_states);
  flow_equations_name_unknowns(planner->equations, planner->program, unknowns);
  if (!flow_equations_step(planner->equations, planner->program, unknowns, terms, error))
    return FALSE;
  planner->forms = flow_affine_forms_find(planner->builder, unknowns, terms, n_states);
  return TRUE;
}

static void add_columns(const Planner *planner, FlowRecurrencePlan *plan) {
  g_autoptr(GPtrArray) items = g_ptr_array_new();
  g_ptr_array_extend(items, planner->equations->items, NULL, NULL);
  g_ptr_array_extend(items, planner->equations->inits, NULL, NULL);
  flow_projection_add_all(plan->projection, planner->program->input->n_fields, items);
  const FlowSchema *columns = flow_projection_schema(plan->projection);
  plan->schema = flow_schema_new_shaped_as(columns);
  plan->is_computed = g_new(gboolean, columns->n_fields);
  for (guint i = 0; i < columns->n_fields; i++) {
    flow_schema_append(plan->schema, columns->fields[i].name, columns->fields[i].type);
    plan->is_computed[i] = flow_program_definition(planner->program, columns->fields[i].name) != NULL;
  }
}

/* An affine fold is given the states after a row that is the first. The outputs come from the user's own arithmetic on
 * the states before each row. */
static gboolean project(const Planner *planner, FlowRecurrencePlan *plan, gboolean expects_nulls, GError **error) {
  const FlowEquations *equations = planner->equations;
  FlowBuilder *builder = planner->builder;
  g_autofree FlowTerm *terms = g_new(FlowTerm, equations->n_states);
  g_autofree FlowTerm *first = g_new(FlowTerm, equations->n_states);
  if (!flow_equations_start(equations, planner->program, terms, error) ||
      !flow_equations_step(equations, planner->program, terms, first, error))
    return FALSE;
  for (guint state = 0; state < equations->n_states; state++)
    terms[state] = read_state(planner, state, terms[state], expects_nulls);
  if (!flow_equations_step(equations, planner->program, terms, terms, error))
    return FALSE;
  add_columns(planner, plan);

  g_autofree FlowRef *words = g_new0(FlowRef, planner->n_words);
  FlowRef is_valid = flow_build_bool(builder, TRUE);
  for (guint state = 0; state < equations->n_states; state++) {
    write_state(planner, state, planner->forms ? first[state] : terms[state], words);
    is_valid = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_valid, terms[state].valid);
  }
  for (guint word = 0; word < planner->n_words; word++)
    flow_projection_add_node(plan->projection, words[word]);
  flow_projection_add_node(plan->projection, is_valid);
  flow_projection_seal(plan->projection);
  return TRUE;
}

FlowRecurrencePlan *flow_recurrence_plan_new(const FlowEquations *equations, FlowSchema *input,
                                             FlowParameters *parameters, gboolean may_be_parallel,
                                             gboolean expects_nulls, GError **error) {
  FlowRecurrencePlan *plan = g_new0(FlowRecurrencePlan, 1);
  plan->projection = flow_projection_new(input, parameters);
  FlowProgram *program = flow_projection_program(plan->projection);
  g_autofree Place *places = g_new0(Place, equations->n_states);
  Planner planner = {equations, program, program->builder, NULL, places, g_array_new(FALSE, FALSE, sizeof(FlowFold)),
                     0};
  gboolean is_planned = !may_be_parallel || find_forms(&planner, error);
  lay_out(&planner);
  plan->kind = planner.forms ? FLOW_SCAN_ROWS : FLOW_SCAN_IN_ORDER;
  plan->reduction.n_folds = planner.folds->len;
  plan->reduction.folds = (const FlowFold *)g_array_free(planner.folds, FALSE);
  if (!is_planned || !project(&planner, plan, expects_nulls, error))
    g_clear_pointer(&plan, flow_recurrence_plan_free);
  g_clear_pointer(&planner.forms, g_ptr_array_unref);
  return plan;
}

void flow_recurrence_plan_free(FlowRecurrencePlan *plan) {
  flow_projection_free(plan->projection);
  g_clear_pointer(&plan->schema, flow_schema_unref);
  g_free((gpointer)plan->reduction.folds);
  g_free(plan->is_computed);
  g_free(plan);
}
