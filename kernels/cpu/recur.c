/* Scans in order. What no state affects is computed a block at a time as usual, and the rest a row at a time. Threads
 * take whole walks. */
#include "kernels/cpu/pass.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/scan-job.h"
#include "kernels/cpu/threads.h"

enum { TASKS_FOR_A_THREAD = 8 };

typedef struct {
  const FlowScanJob *job;
  GArray *given;  /* of FlowRef: the predicate, then the nodes that blocks give to rows */
  GArray *serial; /* of FlowRef: those that a state affects */
  FlowCpuLaunch *launch;
  guint n_tasks;
} Recurrence;

static void split_graph(Recurrence *recurrence, const FlowGraph *graph) {
  g_autofree gboolean *is_serial = g_new0(gboolean, graph->n_nodes);
  g_autofree gboolean *is_read = g_new0(gboolean, graph->n_nodes);
  for (FlowRef ref = 0; ref < graph->n_nodes; ref++) {
    const FlowNode *node = &graph->nodes[ref];
    is_serial[ref] = flow_node_is_state(node);
    for (guint i = 0; i < flow_op_arity(node->op); i++)
      is_serial[ref] |= is_serial[node->operands[i]];
    for (guint i = 0; is_serial[ref] && i < flow_op_arity(node->op); i++)
      is_read[node->operands[i]] = TRUE;
  }
  for (guint root = 0; root < graph->n_roots; root++)
    is_read[graph->roots[root]] = TRUE;
  g_array_append_val(recurrence->given, graph->roots[FLOW_ROOT_PREDICATE]);
  for (FlowRef ref = 0; ref < graph->n_nodes; ref++)
    if (is_serial[ref] || is_read[ref])
      g_array_append_val(is_serial[ref] ? recurrence->serial : recurrence->given, ref);
}

static FlowScalar gather(const FlowBinding *binding, FlowType type, FlowScalar index) {
  return index.u < (guint64)binding->length
             ? flow_scalar_load(type, binding->storage->data + binding->offset + index.i * binding->stride)
             : (FlowScalar){0};
}

static FlowScalar compute_node(const FlowView *view, const FlowNode *node, const FlowScalar *values,
                               const flow_u64 *record) {
  const FlowRef *of = node->operands;
  FlowType type = view->graph->nodes[of[0]].type;
  switch (node->op) {
  case FLOW_OP_PRIOR_STATE: return (FlowScalar){.u = record[node->slot]};
  case FLOW_OP_GATHER: return gather(&view->bindings[node->slot], node->type, values[of[0]]);
  case FLOW_OP_IF: return values[of[values[of[0]].u ? 1 : 2]];
  case FLOW_OP_CAST: return flow_op_compute_cast(node->type, type, values[of[0]]);
  case FLOW_OP_REINTERPRET: return values[of[0]];
  case FLOW_OP_ORDER: return flow_op_compute_order(node->type, type, values[of[0]]);
  default: return flow_op_compute(node->op, type, values[of[0]], values[of[1]]);
  }
}

static void read_given(const Recurrence *recurrence, const FlowVector *given, gsize row, FlowScalar *values) {
  for (guint i = 1; i < recurrence->given->len; i++, given++) {
    FlowRef ref = g_array_index(recurrence->given, FlowRef, i);
    FlowType type = recurrence->job->view->graph->nodes[ref].type;
    if (given->mask || row == 0)
      values[ref] = flow_scalar_load(type, (const guint8 *)given->data + (row & given->mask) * flow_type_size(type));
  }
}

static void take_row(const Recurrence *recurrence, FlowScalar *values, flow_u64 *record) {
  const FlowScanJob *job = recurrence->job;
  const FlowGraph *graph = job->view->graph;
  const FlowRef *roots = graph->roots;
  if (values[roots[FLOW_SCAN_ROOT_OPENS]].u)
    flow_scan_job_load(job, values[roots[FLOW_SCAN_ROOT_FROM]].i, record);
  for (guint i = 0; i < recurrence->serial->len; i++) {
    FlowRef ref = g_array_index(recurrence->serial, FlowRef, i);
    values[ref] = compute_node(job->view, &graph->nodes[ref], values, record);
  }
  for (guint word = 0; word < job->n_words && values[roots[FLOW_SCAN_ROOT_KEPT]].u; word++)
    record[word] = values[roots[FLOW_SCAN_ROOT_WORDS + word]].u;
  if (values[roots[FLOW_SCAN_ROOT_TO]].i >= 0)
    flow_scan_job_save(job, values[roots[FLOW_SCAN_ROOT_TO]].i, record);

  roots += FLOW_SCAN_ROOT_PLACE(job->n_words);
  for (guint output = 0; output < job->scan->n_outputs; output++) {
    FlowType type = graph->nodes[roots[1 + output]].type;
    flow_scalar_store(type, job->scan->outputs[output].storage->data + values[roots[0]].u * flow_type_size(type),
                      values[roots[1 + output]]);
  }
}

/* The first row of the first walk in a task's share of the rows. */
static gint64 find_start(const Recurrence *recurrence, guint task) {
  const FlowBinding *starts = &recurrence->job->scan->starts;
  gint64 rows = recurrence->job->view->rows;
  if (task == 0 || task == recurrence->n_tasks)
    return task == 0 ? 0 : rows;
  const guint8 *first = starts->storage->data + starts->offset;
  flow_u64 share = (flow_u64)rows / recurrence->n_tasks;
  gint64 walk = flow_search((const char *)first, starts->stride, starts->length, share * task, 0, starts->length);
  return walk < starts->length ? flow_scalar_load(FLOW_TYPE_I64, first + walk * starts->stride).i : rows;
}

static void take_walks(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint thread) {
  const Recurrence *recurrence = data;
  const FlowScanJob *job = recurrence->job;
  g_autoptr(FlowMachine) machine = flow_machine_new(recurrence->launch);
  g_autofree FlowScalar *values = g_new0(FlowScalar, job->view->graph->n_nodes);
  g_autofree flow_u64 *record = g_new0(flow_u64, job->n_words + 1);
  gint64 lane = job->scan->has_lanes ? -1 : 0;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    flow_scan_job_load(job, lane, record);
    gint64 end = find_start(recurrence, task + 1);
    for (gint64 first = find_start(recurrence, task); first < end; first += FLOW_BLOCK_ROWS) {
      gsize rows = (gsize)MIN(end - first, FLOW_BLOCK_ROWS);
      const FlowVector *given = flow_machine_run(machine, first, rows);
      for (gsize row = 0; row < rows; row++) {
        read_given(recurrence, given, row, values);
        take_row(recurrence, values, record);
      }
    }
    flow_scan_job_save(job, lane, record);
  }
}

gboolean flow_cpu_scan_in_order(FlowScanJob *job, G_GNUC_UNUSED GError **error) {
  const FlowGraph *graph = job->view->graph;
  g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(FlowRef));
  g_autoptr(GArray) serial = g_array_new(FALSE, FALSE, sizeof(FlowRef));
  gint64 n_walks = job->scan->has_lanes ? job->scan->starts.length : 1;
  Recurrence recurrence = {job, given, serial, NULL,
                           (guint)MIN(n_walks, (gint64)TASKS_FOR_A_THREAD * flow_processor()->threads)};
  split_graph(&recurrence, graph);
  /* The same nodes, and so the same slots. */
  g_autoptr(FlowGraph) blocks =
      flow_graph_intern(graph->nodes, graph->n_nodes, (const FlowRef *)given->data, given->len);
  g_autoptr(FlowCpuLaunch) launch =
      flow_cpu_launch_new(flow_cpu_stream_program(job->stream, blocks, 1, given->len - 1), job->view);
  recurrence.launch = launch;
  flow_threads_run(take_walks, &recurrence, recurrence.n_tasks,
                   2.0 * (double)job->view->rows * (given->len + serial->len));
  return TRUE;
}
