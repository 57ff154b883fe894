/* The counting primitives: how many rows fall in each of some numbered cells, which serves histograms and selection,
 * and how many distinct words there are. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* A u64 for each cell. They last from one view to the next, on one stream, whose work changes them in place. */
typedef struct {
  FlowStorage *storage;
  gint64 cells;  /* from 1 to FLOW_MOST_CELLS; the storage may have room for more */
  guint64 stamp; /* the back end's own */
} FlowCounts;

#define FLOW_MOST_CELLS (G_GINT64_CONSTANT(1) << 31)
/* In a view, so that partial counts fit in 32 bits. */
#define FLOW_MOST_COUNTED_ROWS (G_GINT64_CONSTANT(1) << 31)

/* The root after the predicate: a u32, below `cells` for each row that passes. */
enum { FLOW_ROOT_CELL = 1 };

/* The distinct u64s of some views. A back end extends it. */
typedef struct {
  FlowStream *stream;
  gint64 count;
} FlowWordSet;

struct FlowCountingMethods {
  /* Adds 1 to the cell of each row that passes. The view has at least one row. */
  gboolean (*count)(FlowStream *stream, const FlowView *view, FlowCounts *counts, GError **error);

  /* These are NULL where a reducer is as quick. The view's roots are the predicate and the word. */
  FlowWordSet *(*set_new)(FlowStream *stream);
  gboolean (*set_add)(FlowWordSet *set, const FlowView *view, GError **error);
  void (*set_free)(FlowWordSet *set);
};

G_END_DECLS
