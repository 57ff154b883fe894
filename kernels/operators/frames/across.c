#include "kernels/operators/frames/across.h"

#include "common/batch/stats.h"
#include "common/batch/workspace.h"
#include "common/types/error.h"
#include "kernels/operators/frames/framer.h"
#include "kernels/operators/frames/layers.h"
#include "kernels/operators/order/equations.h"

/* What depends on the input's columns. A frame is first *primed*: the states before it replace or follow its columns,
 * and then come again with no names, for neighbours to read whatever the items have done since. */
typedef struct {
  FlowEquations *equations;
  FlowProjection *start; /* primes the first frame */
  GPtrArray *layers;     /* from a primed frame to the output */
} Method;

typedef struct {
  FlowTransform base;
  Method method;
  FlowArrays *states;  /* after the last frame: each one's values, then its validity if it `has_nulls` */
  gboolean *has_nulls; /* for each state */
} Across;

static guint count_states(const Across *across) {
  return across->method.equations->n_states;
}

static guint find_state(const Across *across, const FlowSchema *schema, guint state) {
  return (guint)flow_schema_find(schema, across->method.equations->states[state].name);
}

static void set_root(FlowRef *roots, guint column, FlowTerm term) {
  roots[FLOW_ROOT_VALUE(column)] = term.value;
  roots[FLOW_ROOT_VALID(column)] = term.valid;
}

/* Puts the stored states among the roots of a batch of `schema`, and also from column `again` unless that is 0. */
static void read_states(const Across *across, FlowWorkspace *work, const FlowSchema *schema, guint again,
                        FlowRef *roots) {
  const FlowRef *stored = flow_work_read(work, across->states, NULL);
  for (guint state = 0; state < count_states(across); state++) {
    FlowTerm term = {.value = *stored++};
    term.valid = across->has_nulls[state] ? *stored++ : flow_build_bool(work->builder, TRUE);
    set_root(roots, find_state(across, schema, state), term);
    if (again > 0)
      set_root(roots, again + state, term);
  }
}

static FlowBatch *prime(Across *across, const FlowBatch *frame, FlowStream *stream, GError **error) {
  if (!across->states)
    return flow_projection_apply(across->method.start, frame, stream, error);
  FlowSchema *schema = flow_projection_schema(across->method.start);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  memcpy(roots, flow_work_import(work, &frame->view, NULL), frame->view.graph->n_roots * sizeof *roots);
  read_states(across, work, schema, schema->n_fields - count_states(across), roots);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, schema->n_fields);
  for (guint i = 0; i < frame->schema->n_fields; i++)
    dictionaries[i] = schema->fields[i].type == FLOW_TYPE_STRING ? frame->dictionaries[i] : NULL;
  return flow_work_batch(work, schema, frame->view.rows, roots, dictionaries);
}

static gboolean store_states(Across *across, FlowWorkspace *work, const FlowBatch *result, const FlowRef *roots) {
  FlowRef *outputs = flow_work_refs(work, 2 * count_states(across));
  guint count = 0;
  for (guint state = 0; state < count_states(across); state++) {
    guint column = find_state(across, result->schema, state);
    outputs[count++] = roots[FLOW_ROOT_VALUE(column)];
    across->has_nulls[state] = !flow_node_is_true(flow_builder_node(work->builder, roots[FLOW_ROOT_VALID(column)]));
    if (across->has_nulls[state])
      outputs[count++] = roots[FLOW_ROOT_VALID(column)];
  }
  flow_work_keep(work, &across->states, flow_work_store(work, result->view.rows, outputs, count));
  return !work->error;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Across *across = (Across *)transform;
  g_autoptr(FlowBatch) primed = prime(across, batch, stream, error);
  g_autoptr(FlowBatch) result = primed ? flow_layers_apply(across->method.layers, primed, stream, error) : NULL;
  if (!result)
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &result->view, NULL);
  if (!store_states(across, work, result, roots))
    return flow_workspace_check(work, error);
  read_states(across, work, result->schema, 0, roots);
  work->trail = flow_stats_extend_trail(work->trail, stream);
  g_ptr_array_add(output, flow_work_batch(work, result->schema, result->view.rows, roots, result->dictionaries));
  return TRUE;
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Across *across = (Across *)transform;
  Across *other = (Across *)successor;
  Method old = across->method;
  gboolean is_same =
      transform->schema->width == successor->schema->width && transform->schema->height == successor->schema->height;
  for (guint state = 0; state < count_states(across); state++)
    is_same &= old.equations->states[state].type == other->method.equations->states[state].type;
  if (is_same) {
    across->method = other->method;
    other->method = old;
  }
  return is_same;
}

static void free_across(FlowTransform *transform) {
  Across *across = (Across *)transform;
  g_clear_pointer(&across->method.layers, g_ptr_array_unref);
  g_clear_pointer(&across->method.start, flow_projection_free);
  g_clear_pointer(&across->method.equations, flow_equations_free);
  g_clear_pointer(&across->states, flow_arrays_free);
  g_free(across->has_nulls);
  g_free(across);
}

/* Setting up */

static gboolean plan_start(Method *method, FlowSchema *input, FlowParameters *parameters, GError **error) {
  const FlowEquations *equations = method->equations;
  method->start = flow_projection_new(input, parameters);
  FlowProgram *program = flow_projection_program(method->start);
  g_autofree FlowTerm *terms = g_new(FlowTerm, equations->n_states);
  if (!flow_equations_start(equations, program, terms, error))
    return FALSE;
  for (guint state = 0; state < equations->n_states; state++)
    flow_program_define(program, equations->states[state].name,
                        (FlowValue){equations->states[state].type, .term = terms[state]});
  flow_projection_add_all(method->start, input->n_fields, equations->inits);
  for (guint state = 0; state < equations->n_states; state++)
    flow_projection_add_value(method->start, "", flow_program_definition(program, equations->states[state].name));
  flow_projection_seal(method->start);
  return TRUE;
}

/* Makes each neighbour of a state read the column with no name, of which `first` is the first. */
static void redirect_neighbours(const FlowEquations *equations, guint first, FlowSyntax *syntax) {
  for (guint i = 0; i < syntax->operands->len; i++)
    redirect_neighbours(equations, first, syntax->operands->pdata[i]);
  FlowSyntax *name = syntax->kind == FLOW_SYNTAX_NEIGHBOUR ? syntax->operands->pdata[0] : NULL;
  for (guint state = 0; name && state < equations->n_states; state++)
    if (g_str_equal(name->text, equations->states[state].name)) {
      name->kind = FLOW_SYNTAX_FIELD;
      name->field = first + state;
    }
}

/* In the order of other recurrences: the input's columns, the items, and then states that no item changes. */
static void add_outputs(const Method *method, const FlowSchema *input) {
  FlowProjection *last = flow_layers_last(method->layers);
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  for (guint i = 0; i < input->n_fields; i++)
    g_ptr_array_add(names, input->fields[i].name);
  const GPtrArray *lists[] = {method->equations->items, method->equations->inits};
  for (gsize list = 0; list < G_N_ELEMENTS(lists); list++)
    for (guint i = 0; i < lists[list]->len; i++) {
      char *name = ((FlowItem *)lists[list]->pdata[i])->name;
      if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, name);
    }
  const FlowSchema *columns = flow_projection_program(last)->input;
  for (guint i = 0; i < names->len; i++)
    if (!flow_projection_add_defined(last, names->pdata[i]))
      flow_projection_add_input(last, i < input->n_fields ? i : (guint)flow_schema_find(columns, names->pdata[i]));
  flow_projection_seal(last);
}

FlowTransform *flow_across_new(FlowSchema *input, const char *init, const char *expr, FlowParameters *parameters,
                               GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_across};
  if (input->width == 0) {
    flow_fail(error, FLOW_ERROR_SETTING, "across=frames needs framed data. " FLOW_FRAMING_ADVICE);
    return NULL;
  }
  Across *across = g_new0(Across, 1);
  across->base = (FlowTransform){&methods, .most_rows = flow_frame_rows(input), .takes_frames = TRUE};
  g_autoptr(FlowTransform) transform = &across->base;
  Method *method = &across->method;
  const FlowEquations *equations = method->equations = flow_equations_new(input, init, expr, TRUE, parameters, error);
  if (!equations || !plan_start(method, input, parameters, error))
    return NULL;
  FlowSchema *primed = flow_projection_schema(method->start);
  for (guint i = 0; i < equations->items->len; i++)
    redirect_neighbours(equations, primed->n_fields - equations->n_states,
                        ((FlowItem *)equations->items->pdata[i])->expression);
  method->layers = flow_layers_new(primed, equations->items, parameters, error);
  if (!method->layers)
    return NULL;
  add_outputs(method, input);
  across->has_nulls = g_new0(gboolean, equations->n_states);
  transform->schema = flow_schema_ref(flow_projection_schema(flow_layers_last(method->layers)));
  return g_steal_pointer(&transform);
}
