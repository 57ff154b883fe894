#include "common/formats/text/tally.h"

void flow_tally_warn_of_first(const FlowWarner *warner, const GError *fault) {
  flow_warn(warner, "%s Going on, as on-error allows.", fault->message);
}

void flow_tally_report(FlowTally *tally, const FlowWarner *warner, const FlowInput *input) {
  if (!flow_tally_is_empty(tally))
    flow_warn(warner, "%s had faults. Rows skipped: %" G_GINT64_FORMAT ". Cells made null: %" G_GINT64_FORMAT ".",
              flow_input_subject(input), tally->skipped_rows, tally->nulled_cells);
  *tally = (FlowTally){0};
}
