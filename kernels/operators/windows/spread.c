#include "kernels/operators/windows/spread.h"

enum {
  LEVEL_BITS = 3,       /* a block has 2^3 of the next level's */
  MOST_TOP_BLOCKS = 16, /* in a pane; up to here another level would cost more than it saves */
  FEW_PIECES = 1 << 15, /* may be cut at a level; or this part of the panes, since a step reads them all anyway: */
  PART_OF_THE_PANES = 8,
};

static FlowFrontier fetch_start(FlowWorkspace *work, const FlowArrays *table, gint64 row) {
  g_autofree FlowScalar *words = g_new(FlowScalar, table->count);
  flow_work_fetch(work, table, row, words);
  return (FlowFrontier){words[FLOW_WORD_RUN].u, words[FLOW_WORD_FIRST].u};
}

/* A target before which there are either at most `most` pieces, or only one block's worth of windows. */
static FlowFrontier limit_target(FlowWorkspace *work, const FlowArrays *pieces, gint64 most, guint bits,
                                 FlowFrontier target) {
  if (pieces->rows <= most)
    return target;
  FlowFrontier few_pieces = fetch_start(work, pieces, most);
  FlowFrontier limit = fetch_start(work, pieces, 0);
  limit.mark += MIN((guint64)1 << bits, G_MAXUINT64 - limit.mark);
  if (flow_frontier_precedes(limit, few_pieces))
    limit = few_pieces;
  return flow_frontier_precedes(limit, target) ? limit : target;
}

/* The parts of each piece that lie before the target, one for each block of 2^bits windows. */
static FlowArrays *cut(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *due, guint bits,
                       FlowFrontier target) {
  if (due->rows == 0)
    return flow_work_arrays(work, NULL, due->count);
  FlowBuilder *builder = work->builder;
  FlowRef shift = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = bits});
  const FlowRef *piece = flow_work_read(work, due, NULL);
  FlowRef is_whole = flow_frontier_has_passed(target, work, piece[FLOW_WORD_RUN], piece[FLOW_WORD_LAST]);
  FlowRef last = flow_build_if(builder, is_whole, piece[FLOW_WORD_LAST],
                               flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = target.mark - 1}));
  FlowRef past_blocks =
      flow_build_with(builder, FLOW_OP_ADD, flow_build_binary(builder, FLOW_OP_SHIFT_RIGHT, last, shift), 1);
  FlowRef parts = flow_build_binary(builder, FLOW_OP_SUBTRACT, past_blocks,
                                    flow_build_binary(builder, FLOW_OP_SHIFT_RIGHT, piece[FLOW_WORD_FIRST], shift));

  /* For each piece: the place after its last part, what turns a part's place into its block, and its last window. */
  static const FlowFold total = FLOW_FOLD_ADD;
  FlowReduction reduction = {0, 1, &total};
  FlowScanning scanning = {FLOW_SCAN_ROWS, due->rows, &reduction, flow_build_bool(builder, TRUE), .words = &parts};
  FlowRef end = flow_work_state(work, 0);
  FlowRef outputs[] = {end, flow_build_binary(builder, FLOW_OP_SUBTRACT, past_blocks, end), last};
  const FlowArrays *plan = flow_work_scan(work, &scanning, outputs, G_N_ELEMENTS(outputs));
  FlowScalar final[G_N_ELEMENTS(outputs)];
  flow_work_fetch(work, plan, due->rows - 1, final);
  gint64 rows = final[0].i;

  plan = flow_ledger_place(ledger, work, plan, rows);
  due = flow_ledger_place(ledger, work, due, rows);
  FlowRef place = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowRef source = flow_work_search(work, &plan->at[0], place, flow_work_bounds(work, plan)).high;
  FlowRef block = flow_build_binary(builder, FLOW_OP_ADD, place, flow_work_gather(work, &plan->at[1], source));
  FlowRef low = flow_build_binary(builder, FLOW_OP_SHIFT_LEFT, block, shift);
  FlowRef high = flow_build_binary(builder, FLOW_OP_ADD, low,
                                   flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = ((guint64)1 << bits) - 1}));
  FlowRef *words = flow_work_read(work, due, &source);
  words[FLOW_WORD_FIRST] = flow_build_binary(builder, FLOW_OP_MAXIMUM, low, words[FLOW_WORD_FIRST]);
  words[FLOW_WORD_LAST] =
      flow_build_binary(builder, FLOW_OP_MINIMUM, high, flow_work_gather(work, &plan->at[2], source));
  return flow_work_store(work, rows, words, due->count);
}

static guint choose_top_bits(const FlowLedger *ledger, FlowFrontier target) {
  guint64 windows = (guint64)flow_grid_overlap(&ledger->clock->grid);
  if (target.run == ledger->closed.run)
    windows = MIN(windows, target.mark - ledger->closed.mark);
  guint bits = 0;
  while (windows >> bits > MOST_TOP_BLOCKS)
    bits += LEVEL_BITS;
  return bits;
}

FlowArrays *flow_spread_panes(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *panes,
                              FlowFrontier *target) {
  gint64 most = MAX(FEW_PIECES, panes->rows / PART_OF_THE_PANES);
  const FlowArrays *pieces = panes;
  for (guint bits = choose_top_bits(ledger, *target);; bits -= LEVEL_BITS) {
    *target = limit_target(work, pieces, most, bits, *target);
    const FlowArrays *parts = cut(ledger, work, flow_table_before(work, pieces, *target), bits, *target);
    FlowArrays *combined = flow_ledger_combine(ledger, work, parts, bits > 0);
    if (bits == 0)
      return combined;
    pieces = combined;
  }
}
