#include "common/batch/scanning.h"

#include "common/batch/carry.h"

FlowRef flow_work_state(FlowWorkspace *work, guint word) {
  return flow_build_leaf(work->builder, FLOW_OP_STATE, FLOW_TYPE_U64, word);
}

FlowRef flow_work_prior_state(FlowWorkspace *work, guint word) {
  return flow_build_leaf(work->builder, FLOW_OP_PRIOR_STATE, FLOW_TYPE_U64, word);
}

static guint count_words(const FlowReduction *reduction) {
  return flow_reduction_word(reduction, reduction->n_folds);
}

FlowRef *flow_work_states(FlowWorkspace *work, FlowOp op, const FlowReduction *reduction) {
  guint count = count_words(reduction);
  FlowRef *words = flow_work_refs(work, count);
  for (guint word = 0; word < count; word++)
    words[word] = flow_build_leaf(work->builder, op, FLOW_TYPE_U64, word);
  return words;
}

static gint64 copy_bytes(const FlowReduction *reduction) {
  return flow_carry_words(count_words(reduction)) * (gint64)sizeof(guint64);
}

FlowArray flow_carry_word(const FlowCarry *carry, const FlowReduction *reduction, guint word) {
  return (FlowArray){
      FLOW_TYPE_U64,
      {carry->storage, word * (gint64)sizeof(guint64), copy_bytes(reduction), .length = 2 * carry->lanes}};
}

void flow_carry_clear(FlowCarry *carry) {
  g_clear_pointer(&carry->storage, flow_storage_unref);
  *carry = (FlowCarry){0};
}

FlowRef *flow_work_read_carry(FlowWorkspace *work, const FlowCarry *carry, const FlowReduction *reduction,
                              FlowRef lane) {
  FlowBuilder *builder = work->builder;
  guint n_words = count_words(reduction) + 1;
  FlowArray stamps = flow_carry_word(carry, reduction, n_words);
  FlowRef first = flow_build_with(builder, FLOW_OP_MULTIPLY, lane, 2);
  FlowRef second = flow_build_with(builder, FLOW_OP_ADD, first, 1);
  FlowRef first_stamp = flow_work_gather(work, &stamps, first);
  FlowRef is_second = flow_build_binary(builder, FLOW_OP_LESS, first_stamp, flow_work_gather(work, &stamps, second));
  FlowRef latest = flow_build_if(builder, is_second, second, first);
  FlowRef *words = flow_work_refs(work, n_words);
  for (guint word = 0; word < n_words; word++) {
    FlowArray copies = flow_carry_word(carry, reduction, word);
    words[word] = flow_work_gather(work, &copies, latest);
  }
  return words;
}

static void reserve_lanes(FlowWorkspace *work, const FlowScanning *scanning) {
  FlowCarry *carry = scanning->carry;
  gint64 wanted = MAX(scanning->lanes, 1);
  if (wanted <= carry->lanes || work->error)
    return;
  gint64 lanes = MAX(wanted, 2 * carry->lanes);
  gint64 lane_bytes = 2 * copy_bytes(scanning->reduction);
  FlowSpan spans[] = {{carry->storage, 0, (gsize)(carry->lanes * lane_bytes)},
                      {NULL, 0, (gsize)((lanes - carry->lanes) * lane_bytes)}};
  FlowStorage *larger = flow_stream_backend(work->stream)->concatenate(work->stream, spans, 2, &work->error);
  if (!larger)
    return;
  g_clear_pointer(&carry->storage, flow_storage_unref);
  carry->storage = larger;
  carry->lanes = lanes;
}

static FlowRef *list_roots(FlowWorkspace *work, const FlowScanning *scanning, const FlowRef *outputs, guint count) {
  FlowBuilder *builder = work->builder;
  guint n_words = count_words(scanning->reduction);
  FlowRef *roots = flow_work_refs(work, FLOW_SCAN_ROOT_PLACE(n_words) + 1 + count);
  FlowRef none = flow_build_i64(builder, -1);
  FlowWalks walks = scanning->walks ? *scanning->walks : (FlowWalks){flow_build_bool(builder, FALSE), none, none};
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  roots[FLOW_SCAN_ROOT_KEPT] = scanning->kept;
  roots[FLOW_SCAN_ROOT_OPENS] = walks.opens;
  roots[FLOW_SCAN_ROOT_FROM] = scanning->carry ? walks.from : none;
  roots[FLOW_SCAN_ROOT_TO] = scanning->carry ? walks.to : none;
  for (guint word = 0; word < n_words; word++)
    roots[FLOW_SCAN_ROOT_WORDS + word] =
        flow_build_if(builder, scanning->kept, scanning->words[word], flow_build_u64(builder, 0));
  roots[FLOW_SCAN_ROOT_PLACE(n_words)] = scanning->place ? *scanning->place : flow_build_index(builder);
  for (guint i = 0; i < count; i++)
    roots[FLOW_SCAN_ROOT_PLACE(n_words) + 1 + i] = outputs[i];
  return roots;
}

/* Fills `arrays`. `outputs` is NULL for runs. */
static void run_scan(FlowWorkspace *work, const FlowScanning *scanning, FlowScanKind kind, const FlowRef *outputs,
                     FlowArrays *arrays) {
  if (scanning->rows == scanning->first)
    return;
  g_autofree FlowOutput *stored = g_new0(FlowOutput, arrays->count + 1);
  FlowScan scan = {kind,
                   scanning->reduction,
                   scanning->carry,
                   scanning->walks != NULL,
                   scanning->window,
                   .outputs = stored,
                   .n_outputs = arrays->count,
                   .rows = scanning->expected_runs};
  if (scanning->walks && kind == FLOW_SCAN_IN_ORDER) {
    FlowRef index = flow_build_index(work->builder);
    scan.starts = flow_work_select(work, scanning->rows, scanning->walks->opens, &index, 1)->at[0].binding;
  }
  if (scanning->carry) {
    reserve_lanes(work, scanning);
    scanning->carry->stamp++;
  }
  if (work->error)
    return;
  guint count = outputs ? arrays->count : 0;
  g_auto(FlowView) view = {0};
  flow_work_view(work, scanning->rows - scanning->first, list_roots(work, scanning, outputs, count),
                 FLOW_SCAN_ROOT_PLACE(flow_scan_words(&scan)) + 1 + count, &view);
  view.start = scanning->first;
  if (!flow_stream_backend(work->stream)->scan(work->stream, &view, &scan, &work->error))
    return;
  arrays->rows = outputs ? view.rows : scan.rows;
  for (guint i = 0; i < arrays->count; i++)
    flow_arrays_fill(arrays, i, stored[i].storage);
}

FlowArrays *flow_work_scan(FlowWorkspace *work, const FlowScanning *scanning, const FlowRef *outputs, guint count) {
  FlowArrays *arrays = flow_work_arrays(work, outputs, count);
  run_scan(work, scanning, scanning->kind, outputs ? outputs : &(FlowRef){0}, arrays);
  return arrays;
}

static FlowRef *part_of(FlowTerm *terms, guint number) {
  return number % 2 ? &terms[number / 2].valid : &terms[number / 2].value;
}

void flow_work_scan_terms(FlowWorkspace *work, const FlowScanning *scanning, FlowTerm *terms, guint count) {
  FlowRef *outputs = flow_work_refs(work, 2 * count);
  guint n_outputs = 0;
  g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); /* of the outputs, from 1, by their nodes */
  for (guint i = 0; i < 2 * count; i++) {
    FlowRef ref = *part_of(terms, i);
    if (flow_builder_node(work->builder, ref)->op == FLOW_OP_CONSTANT ||
        g_hash_table_contains(numbers, GUINT_TO_POINTER(ref)))
      continue;
    outputs[n_outputs++] = ref;
    g_hash_table_insert(numbers, GUINT_TO_POINTER(ref), GUINT_TO_POINTER(n_outputs));
  }
  const FlowRef *stored = flow_work_read(work, flow_work_scan(work, scanning, outputs, n_outputs), NULL);
  for (guint i = 0; i < 2 * count; i++) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GUINT_TO_POINTER(*part_of(terms, i))));
    if (number > 0)
      *part_of(terms, i) = stored[number - 1];
  }
}

FlowArrays *flow_work_fold_runs(FlowWorkspace *work, const FlowScanning *scanning) {
  FlowArrays *arrays = flow_work_arrays(work, NULL, count_words(scanning->reduction));
  run_scan(work, scanning, FLOW_SCAN_RUNS, NULL, arrays);
  return arrays;
}

FlowArrays *flow_work_accumulate(FlowWorkspace *work, gint64 rows, FlowRef word) {
  static const FlowFold total = FLOW_FOLD_ADD;
  FlowReduction reduction = {0, 1, &total};
  FlowScanning scanning = {FLOW_SCAN_ROWS, rows, &reduction, flow_build_bool(work->builder, TRUE), .words = &word};
  FlowRef sum = flow_work_state(work, 0);
  return flow_work_scan(work, &scanning, &sum, 1);
}
