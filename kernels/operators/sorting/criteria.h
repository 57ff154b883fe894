/* What a sort is asked for. Keys are computed from a row's columns whenever they are needed, and are never held. */
#pragma once

#include "kernels/operators/projection.h"
#include "kernels/operators/sorting/collation.h"
#include "kernels/operators/sorting/words.h"

G_BEGIN_DECLS

typedef struct {
  const char *expr, *by;
  gint64 limit; /* negative for none */
  gboolean runs, per_frame;
} FlowSortSettings;

enum { FLOW_SORT_MOST_KEYS = 64 };

typedef struct {
  FlowSchema *schema; /* of the output */
  gboolean *stays;    /* for each column: it belongs to the place, not the row */
  gint64 limit;

  guint n_groups, n_keys;     /* those of `by` come first, and count among the keys */
  GArray *descends;           /* a gboolean for each key */
  gboolean is_column;         /* the input has one column, which is the one key of `expr` */
  FlowProjection *projection; /* gives the keys, then the input's columns */
  FlowCollation *collations;  /* for each key */
} FlowCriteria;

FlowCriteria *flow_criteria_new(FlowSchema *input, const FlowSortSettings *settings, FlowParameters *parameters,
                                GError **error);
void flow_criteria_free(FlowCriteria *criteria);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowCriteria, flow_criteria_free)

static inline gboolean flow_criteria_have_limit(const FlowCriteria *criteria) {
  return criteria->limit >= 0;
}

/* Nodes for each row of a batch. */
typedef struct {
  FlowSortKey *keys; /* from the first that was asked for; NULL after a failure */
  FlowRef predicate;
  const FlowRef *columns; /* a value and a validity for each, which share their loads with the keys */
} FlowSortRow;

/* Strings are collated among themselves. */
FlowSortRow flow_criteria_read(FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch, guint first_key);
/* Likewise with other collations, whose references are changed to the batch's strings only if it `leads`. */
FlowSortRow flow_criteria_collate(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                                  guint first_key, FlowCollation *collations, gboolean leads);

/* The roots of the batch's row at `position`, but for columns that stay. The row must pass the batch's predicate. */
FlowRef *flow_criteria_move(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                            FlowRef position);
/* A batch of `rows` such rows; NULL after a failure. */
FlowBatch *flow_criteria_gather(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch, gint64 rows,
                                FlowRef position);

G_END_DECLS
