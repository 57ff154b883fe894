#include "kernels/cpu/machine.h"

/* A routine's registers, and what its steps gave for some rows. */
typedef struct {
  const FlowRoutine *routine;
  guint8 *registers; /* and, in the same allocation, the next two */
  FlowVector *values, *results;
  gsize register_size;
  gint64 first;
  gsize rows;
  const FlowCpuState *states;
} Frame;

struct FlowCpuLaunch {
  const FlowCpuProgram *program;
  const FlowView *view;
  Frame uniform;
  /* For each hoisted routine, NULL or each result's values from index 0: a period and a block of them, so that a block
   * can be read in place wherever it starts. */
  guint8 *tables[];
};

struct FlowMachine {
  const FlowCpuLaunch *launch;
  Frame main;
  Frame hoisted[]; /* set up when first needed */
};

static void init_frame(Frame *frame, const FlowCpuLaunch *launch, const FlowRoutine *routine, gsize most_rows) {
  *frame = (Frame){.routine = routine, .register_size = most_rows * sizeof(guint64)};
  gsize registers = routine->n_registers * frame->register_size;
  gsize vectors = (routine->n_steps + routine->n_results) * sizeof(FlowVector);
  frame->registers = g_aligned_alloc(1 + (registers + vectors) / FLOW_CACHE_LINE, FLOW_CACHE_LINE, FLOW_CACHE_LINE);
  frame->values = (FlowVector *)(frame->registers + registers);
  frame->results = frame->values + routine->n_steps;
  for (guint index = 0; index < routine->n_steps; index++) {
    const FlowStep *step = &routine->steps[index];
    frame->values[index] =
        flow_vector_uniform(step->kind == FLOW_STEP_UNIFORM ? launch->uniform.results[step->result].data : NULL);
  }
}

static void *step_target(const Frame *frame, const FlowStep *step) {
  return frame->registers + step->target * frame->register_size;
}

/* For a step that loops or reads. Unused operands are step 0. */
FLOW_INLINE FlowVector compute_step(const FlowCpuLaunch *launch, const Frame *frame, const FlowStep *step) {
  void *target = step_target(frame, step);
  FlowVector operands[] = {frame->values[step->operands[0]], frame->values[step->operands[1]],
                           frame->values[step->operands[2]]};
  if (step->kind == FLOW_STEP_LOOP) {
    step->loop(target, operands, flow_whole_strips(frame->rows));
    return flow_vector_varying(target);
  }
  FlowCpuRead read = {launch->view->bindings, frame->first, frame->routine->run, frame->rows, frame->states};
  return flow_read_node(&read, step->node, step->n_operands > 0 ? operands : NULL, target);
}

static const FlowVector *collect_results(Frame *frame) {
  for (guint index = 0; index < frame->routine->n_results; index++)
    frame->results[index] = frame->values[frame->routine->results[index]];
  return frame->results;
}

/* For the uniform routine or a hoisted one. */
static void compute_frame(const FlowCpuLaunch *launch, Frame *frame, gint64 first, gsize rows) {
  frame->first = first;
  frame->rows = rows;
  for (guint index = 0; index < frame->routine->n_steps; index++)
    if (frame->routine->steps[index].kind != FLOW_STEP_UNIFORM)
      frame->values[index] = compute_step(launch, frame, &frame->routine->steps[index]);
  collect_results(frame);
}

/* One result of a hoisted routine, for whole strips of rows from the index `first`. The frame computes a row for each
 * run, and at least a strip of them, which may serve many blocks. */
static FlowVector spread_runs(const FlowCpuLaunch *launch, Frame *frame, guint result, guint8 *target, gint64 first,
                              gsize rows) {
  gint64 run = frame->routine->run;
  gint64 first_run = first / run;
  gsize length = (gsize)(run - first % run);
  gsize n_runs = length >= rows ? 1 : 2 + (rows - length - 1) / (gsize)run;
  if (first_run < frame->first || (gsize)(first_run - frame->first) + n_runs > frame->rows)
    compute_frame(launch, frame, first_run, flow_whole_strips(n_runs));

  gsize size = flow_type_size(frame->routine->steps[frame->routine->results[result]].node->type);
  const guint8 *value = (const guint8 *)frame->results[result].data + (gsize)(first_run - frame->first) * size;
  if (run == 1)
    return flow_vector_varying(value);
  if (n_runs == 1) {
    flow_vector_fill(target, value, size, FLOW_STRIP_ROWS);
    return flow_vector_uniform(target);
  }
  for (gsize row = 0; row < rows; row += length, length = (gsize)run, value += size)
    flow_vector_fill(target + row * size, value, size, MIN(length, rows - row));
  return flow_vector_varying(target);
}

static gsize table_rows(const FlowRoutine *routine) {
  return flow_whole_strips((gsize)routine->period) + FLOW_BLOCK_ROWS;
}

static guint8 *table_address(guint8 *table, const FlowRoutine *routine, guint result, gsize size, gsize row) {
  return table + result * table_rows(routine) * sizeof(guint64) + row * size;
}

/* NULL where spreading runs is as cheap: for long runs, and for a view that would not go round the table a few times.
 */
static guint8 *tabulate(const FlowCpuLaunch *launch, const FlowRoutine *routine) {
  gsize rows = table_rows(routine);
  if (routine->period == 0 || routine->run >= FLOW_BLOCK_ROWS || launch->view->rows < 4 * (gint64)rows)
    return NULL;
  guint8 *table = g_aligned_alloc(routine->n_results, rows * sizeof(guint64), FLOW_CACHE_LINE);
  Frame frame;
  init_frame(&frame, launch, routine, FLOW_BLOCK_ROWS);
  for (gsize first = 0; first < rows; first += FLOW_BLOCK_ROWS) {
    gsize count = MIN(rows - first, FLOW_BLOCK_ROWS);
    for (guint result = 0; result < routine->n_results; result++) {
      guint64 spread[FLOW_BLOCK_ROWS];
      gsize size = flow_type_size(routine->steps[routine->results[result]].node->type);
      flow_vector_store(table_address(table, routine, result, size, first),
                        spread_runs(launch, &frame, result, (guint8 *)spread, (gint64)first, count), size, count);
    }
  }
  g_aligned_free(frame.registers);
  return table;
}

FlowCpuLaunch *flow_cpu_launch_new(const FlowCpuProgram *program, const FlowView *view) {
  FlowCpuLaunch *launch = g_malloc(sizeof *launch + program->n_hoisted * sizeof *launch->tables);
  launch->program = program;
  launch->view = view;
  init_frame(&launch->uniform, launch, &program->uniform, FLOW_STRIP_ROWS);
  compute_frame(launch, &launch->uniform, 0, FLOW_STRIP_ROWS);
  for (guint index = 0; index < program->n_hoisted; index++)
    launch->tables[index] = tabulate(launch, &program->hoisted[index]);
  return launch;
}

void flow_cpu_launch_free(FlowCpuLaunch *launch) {
  for (guint index = 0; index < launch->program->n_hoisted; index++)
    g_aligned_free(launch->tables[index]);
  g_aligned_free(launch->uniform.registers);
  g_free(launch);
}

FlowMachine *flow_machine_new(const FlowCpuLaunch *launch) {
  FlowMachine *machine = g_malloc0(sizeof *machine + launch->program->n_hoisted * sizeof *machine->hoisted);
  machine->launch = launch;
  init_frame(&machine->main, launch, &launch->program->main, FLOW_BLOCK_ROWS);
  return machine;
}

void flow_machine_set_states(FlowMachine *machine, const FlowCpuState *states) {
  machine->main.states = states;
}

void flow_machine_free(FlowMachine *machine) {
  for (guint index = 0; index < machine->launch->program->n_hoisted; index++)
    g_aligned_free(machine->hoisted[index].registers);
  g_aligned_free(machine->main.registers);
  g_free(machine);
}

static FlowVector take_hoisted(FlowMachine *machine, const FlowStep *step) {
  const FlowCpuLaunch *launch = machine->launch;
  const FlowRoutine *routine = &launch->program->hoisted[step->routine];
  const Frame *block = &machine->main;
  guint8 *table = launch->tables[step->routine];
  if (table)
    return flow_vector_varying(table_address(table, routine, step->result, flow_type_size(step->node->type),
                                             (gsize)(block->first % routine->period)));
  Frame *frame = &machine->hoisted[step->routine];
  if (!frame->routine)
    init_frame(frame, launch, routine, FLOW_BLOCK_ROWS);
  return spread_runs(launch, frame, step->result, step_target(block, step), block->first,
                     flow_whole_strips(block->rows));
}

static void prefetch(const FlowBinding *binding, gint64 first, gsize offset) {
  if (binding->length - first < FLOW_BLOCK_ROWS || binding->stride <= 0)
    return;
  const guint8 *part = binding->storage->data + binding->offset + first * binding->stride + offset;
  for (gsize line = 0; line < FLOW_BLOCK_ROWS; line += FLOW_CACHE_LINE)
    __builtin_prefetch(part + line);
}

const FlowVector *flow_machine_run(FlowMachine *machine, gint64 first, gsize rows) {
  const FlowCpuLaunch *launch = machine->launch;
  Frame *frame = &machine->main;
  const FlowRoutine *routine = frame->routine;
  guint predicate = launch->program->first_root == FLOW_ROOT_PREDICATE ? routine->results[0] : G_MAXUINT;
  frame->first = launch->view->start + first;
  frame->rows = rows;
  for (guint index = 0; index < routine->n_steps; index++) {
    const FlowStep *step = &routine->steps[index];
    FlowVector *value = &frame->values[index];
    if (step->ahead)
      prefetch(&launch->view->bindings[step->ahead->slot], frame->first + (gint64)rows, step->ahead_offset);
    if (step->kind == FLOW_STEP_HOISTED)
      *value = take_hoisted(machine, step);
    else if (step->kind != FLOW_STEP_UNIFORM)
      *value = compute_step(launch, frame, step);
    if (index == predicate && !memchr(value->data, 1, value->mask ? rows : 1))
      return NULL;
  }
  return collect_results(frame);
}
