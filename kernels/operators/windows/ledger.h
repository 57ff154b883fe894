/* Tables of windows' records, an array of u64s for each word, and the table of those that are open.
 *
 * Closing windows takes a dozen steps, each of which costs a GPU a launch or a wait however few the records are. So a
 * short table is worked on, and lies, on the host. These functions switch a workspace between the two streams. */
#pragma once

#include "kernels/operators/windows/clock.h"

G_BEGIN_DECLS

enum { FLOW_LEDGER_FEW_RECORDS = 4096 };

/* A record stands for the numbers from FIRST to LAST of a run. The words of the aggregation's record follow. */
enum { FLOW_WORD_RUN, FLOW_WORD_FIRST, FLOW_WORD_LAST, FLOW_HEAD_WORDS };

typedef struct {
  FlowClock *clock;
  const FlowReduction *reduction; /* the aggregation's */
  guint n_words;                  /* of the head and the aggregation's record */
  FlowStream *device, *host;      /* NULL until it is started; one stream on the CPU */
  FlowArrays *open;               /* but for those on a shelf */
  FlowFrontier closed;            /* no open record lies before this */
} FlowLedger;

/* Open records have `n_extra` more words at their end. */
void flow_ledger_init(FlowLedger *ledger, FlowClock *clock, guint n_extra);
gboolean flow_ledger_start(FlowLedger *ledger, FlowStream *stream, GError **error);
void flow_ledger_clear(FlowLedger *ledger);

/* The words of a key that tell records of one run apart: none with `runs`. */
guint flow_ledger_count_key_words(const FlowLedger *ledger);

/* Of a placed table that is sorted by run and FIRST: the records that begin before the target. */
FlowArrays *flow_table_before(FlowWorkspace *work, const FlowArrays *table, FlowFrontier target);

/* Switches to the stream that suits work on so many rows, and gives the table there. */
FlowArrays *flow_ledger_place(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, gint64 rows);
/* Likewise for the operator's own stream. */
FlowArrays *flow_ledger_place_on_device(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table);
/* The rows of two dense tables, placed to suit their number. */
FlowArrays *flow_ledger_join(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *a, const FlowArrays *b);

/* These give nodes for the words of a placed table's records, in order. */

/* By run, by LAST, then by key as the output is. */
FlowRef *flow_ledger_sort_by_window(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table);
/* By run, by the words of the key, then by FIRST. */
FlowRef *flow_ledger_sort_by_key(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table);

/* Sorts a placed table by window, with FIRST before LAST if `by_first`, and combines records of one head and key. */
FlowArrays *flow_ledger_combine(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table,
                                gboolean by_first);

/* In a table sorted by key, whose records of one key do not overlap: the place of the first record with this run and
 * key whose LAST is at least `number`. It is not valid if there is none. */
FlowTerm flow_ledger_find(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef run,
                          const FlowRef *key, FlowRef number);
/* Likewise the places of those whose LAST is from `first` to `last`. */
FlowBounds flow_ledger_find_all(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef run,
                                const FlowRef *key, FlowRef first, FlowRef last);

G_END_DECLS
