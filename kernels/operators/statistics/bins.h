/* The bins of a histogram. Their edges, and the bin of each value, are NumPy's to the last bit.
 *
 * Values and edges are f32s if the expression is one, and else f64s. NumPy works the edges out in f64, unless a bound
 * comes from f32 data. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

enum { FLOW_MOST_BINS = 1 << 20 };

typedef struct {
  gint64 count;
  gboolean has_min, has_max;
  double min, max;
  FlowType type; /* of values and edges */
} FlowBins;

/* Reads the bounds, which are constant expressions or blank, and checks what can be known without the input. */
gboolean flow_bins_read(FlowBins *bins, gint64 count, const char *min, const char *max, GError **error);
/* Takes up the type of a number, and checks that bounds which are both set leave room for the bins. */
gboolean flow_bins_set_type(FlowBins *bins, FlowType type, GError **error);

static inline gboolean flow_bins_are_fixed(const FlowBins *bins) {
  return bins->has_min && bins->has_max;
}

/* The nodes of the outer edges of a group's bins. */
typedef struct {
  FlowRef low, high;
} FlowBinRange;

/* `ranges` has an array of each for all groups, or is NULL if the bins are fixed. */
FlowBinRange flow_bins_range(const FlowBins *bins, FlowWorkspace *work, const FlowArrays *ranges, FlowRef group);
/* Whether a value counts towards a range that comes from the data: it is finite, and not beyond a bound that is set. */
FlowRef flow_bins_admit(const FlowBins *bins, FlowWorkspace *work, FlowRef value);
/* The ranges of some groups, from the least and greatest of such values, if a group `has_any`. It waits, and fails if a
 * range leaves no room for the bins. */
FlowArrays *flow_bins_span(const FlowBins *bins, FlowWorkspace *work, gint64 groups, FlowRef has_any,
                           FlowBinRange extremes);

/* A value's bin, a u64. It is not valid for one outside the range, or NaN. */
FlowTerm flow_bins_locate(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef value);
/* The lower and upper edge of a bin, whose number is an i64. */
FlowBinRange flow_bins_edges(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef bin);
/* Their number, as a node of any type. */
FlowRef flow_bins_count(const FlowBins *bins, FlowWorkspace *work, FlowType type);

G_END_DECLS
