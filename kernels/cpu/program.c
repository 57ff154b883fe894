#include "kernels/cpu/program.h"

#include "kernels/cpu/processor.h"

enum {
  LEAST_HOISTED_RUN = 8,
  MOST_HOISTED_PERIOD = 16384, /* a table of one period should stay in the second-level cache */
};

#define NO_STEP G_MAXUINT

typedef enum { PACE_UNIFORM, PACE_HOISTED, PACE_ROW } Pace;

/* How a node varies with the row index. A uniform node has a run of 0; the other fields are as a routine's. */
typedef struct {
  gint64 run, period;
} Shape;

/* What one routine is asked for. */
typedef struct {
  Shape shape;
  GArray *nodes; /* of FlowRef */
} Request;

typedef struct {
  const FlowGraph *graph;
  Shape *shapes;    /* for each node */
  GArray *uniform;  /* of FlowRef */
  GArray *hoisted;  /* of Request */
  guint *requested; /* for each node: its place, from 1, in the one of those lists that suits its shape; or 0 */
  /* For the routine that is being compiled: */
  Pace pace;
  GArray *steps;
  guint *step_of; /* for each node */
} Compiler;

static gint64 common_divisor(gint64 a, gint64 b) {
  while (b != 0) {
    gint64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static gint64 short_period(gint64 a, gint64 b) {
  return a <= MOST_HOISTED_PERIOD && b <= MOST_HOISTED_PERIOD && a * b <= MOST_HOISTED_PERIOD ? a * b : 0;
}

/* An axis or a neighbour of the index counts for itself, and has no need of the index's values. */
static guint count_operands(const FlowGraph *graph, const FlowNode *node) {
  return flow_node_is_index_axis(graph, node) || flow_node_is_own_neighbour(graph, node) ? 0 : flow_op_arity(node->op);
}

static Shape find_shape(const Compiler *compiler, const FlowNode *node) {
  if (flow_node_is_row_leaf(node))
    return (Shape){1, 0};
  if (flow_node_is_index_axis(compiler->graph, node))
    return (Shape){node->axis.stride, short_period(node->axis.stride, node->axis.size)};
  Shape shape = {0, 1};
  for (guint operand = 0; operand < flow_op_arity(node->op); operand++) {
    Shape other = compiler->shapes[node->operands[operand]];
    shape.run = common_divisor(shape.run, other.run);
    shape.period = shape.period && other.period
                       ? short_period(shape.period / common_divisor(shape.period, other.period), other.period)
                       : 0;
  }
  return shape;
}

static Pace find_pace(Shape shape) {
  if (shape.run == 0)
    return PACE_UNIFORM;
  return shape.run >= LEAST_HOISTED_RUN || shape.period ? PACE_HOISTED : PACE_ROW;
}

/* Whether the node's bits are those of its operand. */
static gboolean is_alias(const FlowGraph *graph, const FlowNode *node) {
  if (node->op != FLOW_OP_CAST)
    return node->op == FLOW_OP_REINTERPRET;
  FlowType from = graph->nodes[node->operands[0]].type;
  return flow_type_is_integer(node->type) && !flow_type_is_float(from) &&
         flow_type_size(from) == flow_type_size(node->type);
}

static gboolean has_narrow_operands(const FlowGraph *graph, const FlowNode *node) {
  for (guint index = 0; index < flow_op_arity(node->op); index++) {
    const FlowNode *operand = &graph->nodes[node->operands[index]];
    if ((operand->type != FLOW_TYPE_I64 && operand->type != FLOW_TYPE_U64) || operand->range.low < -G_MAXINT32 ||
        operand->range.high > G_MAXINT32)
      return FALSE;
  }
  return TRUE;
}

/* NULL for a node that is read. */
static FlowLoop find_loop(const FlowGraph *graph, const FlowNode *node) {
  const FlowLoops *loops = flow_processor()->loops;
  guint arity = flow_op_arity(node->op);
  if (arity == 0)
    return NULL;
  gboolean is_cast = node->op == FLOW_OP_CAST;
  FlowLoop narrow = is_cast ? loops->narrow_casts[node->type] : loops->narrow_operations[node->op];
  if (narrow && has_narrow_operands(graph, node))
    return narrow;
  FlowType type = graph->nodes[node->operands[arity - 1]].type;
  if (node->op == FLOW_OP_ORDER && type == FLOW_TYPE_U64)
    return loops->from_orders[node->type];
  return is_cast ? loops->casts[type][node->type] : loops->operations[node->op][type];
}

/* The node's place among `nodes`, to which it is added if need be. */
static guint request_node(Compiler *compiler, GArray *nodes, FlowRef ref) {
  if (!compiler->requested[ref])
    compiler->requested[ref] = g_array_append_val(nodes, ref)->len;
  return compiler->requested[ref] - 1;
}

static guint request_routine(GArray *requests, Shape shape) {
  for (guint index = 0; index < requests->len; index++) {
    Shape other = g_array_index(requests, Request, index).shape;
    if (other.run == shape.run && other.period == shape.period)
      return index;
  }
  Request request = {shape, g_array_new(FALSE, FALSE, sizeof(FlowRef))};
  g_array_append_val(requests, request);
  return requests->len - 1;
}

static gboolean is_imported(const Compiler *compiler, FlowRef ref) {
  return find_pace(compiler->shapes[ref]) < compiler->pace;
}

static void add_step(Compiler *compiler, FlowRef ref) {
  const FlowNode *node = &compiler->graph->nodes[ref];
  FlowStep step = {.node = node};
  if (!is_imported(compiler, ref)) {
    if (is_alias(compiler->graph, node)) {
      compiler->step_of[ref] = compiler->step_of[node->operands[0]];
      return;
    }
    step.loop = find_loop(compiler->graph, node);
    step.kind = step.loop ? FLOW_STEP_LOOP : FLOW_STEP_READ;
    step.n_operands = count_operands(compiler->graph, node);
    for (guint operand = 0; operand < step.n_operands; operand++)
      step.operands[operand] = compiler->step_of[node->operands[operand]];
  } else if (find_pace(compiler->shapes[ref]) == PACE_UNIFORM) {
    step.kind = FLOW_STEP_UNIFORM;
    step.result = request_node(compiler, compiler->uniform, ref);
  } else {
    step.kind = FLOW_STEP_HOISTED;
    step.routine = request_routine(compiler->hoisted, compiler->shapes[ref]);
    step.result = request_node(compiler, g_array_index(compiler->hoisted, Request, step.routine).nodes, ref);
  }
  compiler->step_of[ref] = compiler->steps->len;
  g_array_append_val(compiler->steps, step);
}

/* Adds the steps that the `wanted` nodes need and that the routine lacks. */
static void add_steps(Compiler *compiler, const FlowRef *wanted, guint n_wanted) {
  const FlowGraph *graph = compiler->graph;
  g_autofree gboolean *needed = g_new0(gboolean, graph->n_nodes);
  for (guint index = 0; index < n_wanted; index++)
    needed[wanted[index]] = TRUE;
  for (FlowRef ref = graph->n_nodes; ref-- > 0;)
    if (needed[ref] && !is_imported(compiler, ref))
      for (guint operand = 0; operand < count_operands(graph, &graph->nodes[ref]); operand++)
        needed[graph->nodes[ref].operands[operand]] = TRUE;
  for (FlowRef ref = 0; ref < graph->n_nodes; ref++)
    if (needed[ref] && compiler->step_of[ref] == NO_STEP)
      add_step(compiler, ref);
}

/* The register that was freed last is taken first, since it is the likeliest to be in the cache. */
static void assign_registers(FlowRoutine *routine) {
  g_autofree guint *readers = g_new0(guint, routine->n_steps);
  g_autofree guint *spare = g_new(guint, routine->n_steps);
  guint n_spare = 0;
  for (guint index = 0; index < routine->n_results; index++)
    readers[routine->results[index]]++;
  for (guint index = 0; index < routine->n_steps; index++)
    for (guint operand = 0; operand < routine->steps[index].n_operands; operand++)
      readers[routine->steps[index].operands[operand]]++;
  for (guint index = 0; index < routine->n_steps; index++) {
    FlowStep *step = &routine->steps[index];
    if (step->kind != FLOW_STEP_UNIFORM)
      step->target = n_spare > 0 ? spare[--n_spare] : routine->n_registers++;
    for (guint operand = 0; operand < step->n_operands; operand++) {
      const FlowStep *source = &routine->steps[step->operands[operand]];
      if (--readers[step->operands[operand]] == 0 && source->kind != FLOW_STEP_UNIFORM)
        spare[n_spare++] = source->target;
    }
  }
}

static FlowRoutine compile_routine(Compiler *compiler, Pace pace, Shape shape, const FlowRef *wanted, guint n_wanted) {
  FlowRoutine routine = {.run = shape.run, .period = shape.period};
  if (n_wanted == 0)
    return routine;
  compiler->pace = pace;
  compiler->steps = g_array_new(FALSE, FALSE, sizeof(FlowStep));
  for (FlowRef ref = 0; ref < compiler->graph->n_nodes; ref++)
    compiler->step_of[ref] = NO_STEP;
  add_steps(compiler, wanted, 1);
  add_steps(compiler, wanted + 1, n_wanted - 1);

  routine.n_steps = compiler->steps->len;
  routine.steps = (FlowStep *)g_array_free(compiler->steps, FALSE);
  routine.n_results = n_wanted;
  routine.results = g_new(guint, n_wanted);
  for (guint index = 0; index < n_wanted; index++)
    routine.results[index] = compiler->step_of[wanted[index]];
  assign_registers(&routine);
  return routine;
}

static FlowRoutine compile_request(Compiler *compiler, Pace pace, Request request) {
  g_autoptr(GArray) nodes = request.nodes;
  return compile_routine(compiler, pace, request.shape, (const FlowRef *)nodes->data, nodes->len);
}

/* If there are too few loops, the rest is left to the hardware: longer bursts of prefetches only stall. */
static void plan_prefetches(FlowRoutine *routine) {
  guint loop = 0;
  for (guint index = 0; index < routine->n_steps; index++) {
    const FlowNode *node = routine->steps[index].node;
    for (gsize part = 0; node->op == FLOW_OP_COLUMN && part < flow_type_size(node->type); part++) {
      while (loop < routine->n_steps && routine->steps[loop].kind != FLOW_STEP_LOOP)
        loop++;
      if (loop == routine->n_steps)
        return;
      routine->steps[loop].ahead = node;
      routine->steps[loop++].ahead_offset = part * FLOW_BLOCK_ROWS;
    }
  }
}

static double guess_row_cost(const FlowRoutine *routine) {
  double cost = 0;
  for (guint index = 0; index < routine->n_steps; index++) {
    const FlowStep *step = &routine->steps[index];
    if (step->kind == FLOW_STEP_LOOP)
      cost += flow_op_is_maths(step->node->op) ? 1.5 : 0.1;
    else if (step->kind == FLOW_STEP_READ)
      cost += step->n_operands > 0 ? 1 : 0.2;
  }
  return cost;
}

FlowCpuProgram *flow_cpu_program_new(FlowGraph *graph, guint first_root, guint n_roots) {
  g_autofree Shape *shapes = g_new0(Shape, graph->n_nodes);
  g_autofree guint *step_of = g_new(guint, graph->n_nodes);
  g_autofree guint *requested = g_new0(guint, graph->n_nodes);
  g_autoptr(GArray) hoisted = g_array_new(FALSE, FALSE, sizeof(Request));
  Request uniform = {{1, 0}, g_array_new(FALSE, FALSE, sizeof(FlowRef))};
  Compiler compiler = {.graph = graph,
                       .shapes = shapes,
                       .uniform = uniform.nodes,
                       .hoisted = hoisted,
                       .requested = requested,
                       .step_of = step_of};
  for (FlowRef ref = 0; ref < graph->n_nodes; ref++)
    shapes[ref] = find_shape(&compiler, &graph->nodes[ref]);

  /* Each routine makes requests of those that are compiled after it. */
  FlowCpuProgram *program = g_new(FlowCpuProgram, 1);
  *program = (FlowCpuProgram){.graph = flow_graph_ref(graph), .first_root = first_root, .n_roots = n_roots};
  program->main = compile_routine(&compiler, PACE_ROW, (Shape){1, 0}, graph->roots + first_root, n_roots);
  program->n_hoisted = hoisted->len;
  program->hoisted = g_new(FlowRoutine, hoisted->len);
  for (guint index = 0; index < program->n_hoisted; index++)
    program->hoisted[index] = compile_request(&compiler, PACE_HOISTED, g_array_index(hoisted, Request, index));
  program->uniform = compile_request(&compiler, PACE_UNIFORM, uniform);
  plan_prefetches(&program->main);
  program->row_cost = guess_row_cost(&program->main);
  return program;
}

static void clear_routine(FlowRoutine *routine) {
  g_free(routine->steps);
  g_free(routine->results);
}

void flow_cpu_program_free(FlowCpuProgram *program) {
  for (guint index = 0; index < program->n_hoisted; index++)
    clear_routine(&program->hoisted[index]);
  g_free(program->hoisted);
  clear_routine(&program->main);
  clear_routine(&program->uniform);
  flow_graph_unref(program->graph);
  g_free(program);
}
