/* Counts the faults that `on-error` puts up with. A live feed may never end, so the first is reported at once. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  gint64 skipped_rows, nulled_cells;
} FlowTally;

static inline gboolean flow_tally_is_empty(const FlowTally *tally) {
  return tally->skipped_rows == 0 && tally->nulled_cells == 0;
}

static inline void flow_tally_add(FlowTally *tally, const FlowTally *more) {
  tally->skipped_rows += more->skipped_rows;
  tally->nulled_cells += more->nulled_cells;
}

/* `fault` is the error that it would have been. */
void flow_tally_warn_of_first(const FlowWarner *warner, const GError *fault);
/* At the end of an input: warns of the totals, if there are any, and starts again. */
void flow_tally_report(FlowTally *tally, const FlowWarner *warner, const FlowInput *input);

G_END_DECLS
