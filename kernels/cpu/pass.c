#include "kernels/cpu/pass.h"

#include "common/batch/stats.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/threads.h"

enum { LEAST_CHUNK_BLOCKS = 8, MOST_CHUNKS = 1024 };

typedef struct {
  const FlowPass *pass;
  const FlowCpuLaunch *launch;
  atomic_bool ended;
} Run;

static gint64 chunk_rows(gint64 rows) {
  return MAX(rows / FLOW_BLOCK_ROWS / MOST_CHUNKS + 1, LEAST_CHUNK_BLOCKS) * FLOW_BLOCK_ROWS;
}

guint flow_pass_count_chunks(gint64 rows) {
  return rows > 0 ? (guint)((rows - 1) / chunk_rows(rows) + 1) : 0;
}

static gboolean is_program_of(const FlowCpuProgram *program, const FlowGraph *graph, guint first_root, guint n_roots) {
  return program && program->graph == graph && program->first_root == first_root && program->n_roots == n_roots;
}

const FlowCpuProgram *flow_cpu_stream_program(FlowStream *base, FlowGraph *graph, guint first_root, guint n_roots) {
  FlowCpuStream *stream = (FlowCpuStream *)base;
  guint place = 0;
  while (place + 1 < G_N_ELEMENTS(stream->programs) &&
         !is_program_of(stream->programs[place], graph, first_root, n_roots))
    place++;
  FlowCpuProgram *program = stream->programs[place];
  if (!is_program_of(program, graph, first_root, n_roots)) {
    g_clear_pointer(&program, flow_cpu_program_free);
    program = flow_cpu_program_new(graph, first_root, n_roots);
  }
  for (; place > 0; place--)
    stream->programs[place] = stream->programs[place - 1];
  stream->programs[0] = program;
  return program;
}

static gboolean run_chunk(const FlowPass *pass, FlowMachine *machine, FlowBlock *block) {
  gint64 length = chunk_rows(pass->view->rows);
  block->first = block->chunk * length;
  gint64 end = block->first + MIN(length, pass->view->rows - block->first);
  for (; block->first < end; block->first += (gint64)block->rows) {
    block->rows = (gsize)MIN(end - block->first, FLOW_BLOCK_ROWS);
    if (pass->wants && !pass->wants(pass->data, block))
      continue;
    block->roots = flow_machine_run(machine, block->first, block->rows);
    if (block->roots && !pass->consume(pass->data, block))
      return FALSE;
  }
  return TRUE;
}

static void run_chunks(gpointer data, FlowTasks *tasks, guint worker) {
  Run *run = data;
  g_autoptr(FlowMachine) machine = flow_machine_new(run->launch);
  FlowBlock block = {.worker = worker};
  while (flow_tasks_claim(tasks, &block.chunk))
    if (!run_chunk(run->pass, machine, &block)) {
      atomic_store(&run->ended, TRUE);
      flow_tasks_cancel(tasks);
    }
}

gboolean flow_pass_run(FlowStream *stream, const FlowPass *pass) {
  gint64 rows = pass->view->rows;
  if (rows == 0 || pass->n_roots == 0)
    return TRUE;
  const FlowCpuProgram *program = flow_cpu_stream_program(stream, pass->view->graph, pass->first_root, pass->n_roots);
  g_autoptr(FlowCpuLaunch) launch = flow_cpu_launch_new(program, pass->view);
  Run run = {.pass = pass, .launch = launch};
  flow_threads_run(run_chunks, &run, flow_pass_count_chunks(rows), (double)rows * (program->row_cost + pass->row_cost));
  return !atomic_load(&run.ended);
}

void flow_pass_report(const FlowStream *stream, const char *kernel, const char *trail, gint64 rows, gint64 began) {
  if (!flow_stats_enabled())
    return;
  gint64 elapsed = flow_stats_clock() - began;
  flow_stats_report(stream, FLOW_STAT_LAUNCH, kernel, trail, rows);
  flow_stats_deliver(&(FlowStat){FLOW_STAT_TIME, stream->device, stream->owner, kernel, trail, elapsed, began});
}
