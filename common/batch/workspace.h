/* For operators whose work on a batch takes several steps. A workspace lasts for one call of the operator.
 *
 * All steps share one builder, whose row index counts from 0 in whichever step uses a node. What the functions return
 * belongs to the workspace. After a step has failed, later ones do nothing and give no rows, so that the failure need
 * be looked for only before results are kept. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* Stored values. With no rows, there may be no storage. */
typedef struct {
  FlowType type;
  FlowBinding binding;
} FlowArray;

/* Arrays of one length, which hold references to their storage. */
typedef struct {
  gint64 rows;
  guint count;
  FlowArray at[];
} FlowArrays;

/* For keeping arrays longer than their workspace. It shares their storage. */
FlowArrays *flow_arrays_copy(const FlowArrays *arrays);
void flow_arrays_free(FlowArrays *arrays);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowArrays, flow_arrays_free)

typedef struct {
  FlowStream *stream;
  FlowBuilder *builder;
  const char *trail; /* for statistics: that of the views imported */
  GError *error;     /* the first failure */

  /* The rest is private. */
  GArray *bindings;
  GPtrArray *arrays, *blocks;
} FlowWorkspace;

FlowWorkspace *flow_workspace_new(FlowStream *stream);
void flow_workspace_free(FlowWorkspace *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowWorkspace, flow_workspace_free)
/* Whether every step so far has succeeded. */
gboolean flow_workspace_check(const FlowWorkspace *work, GError **error);

/* A workspace for a part of the work of `outer`, so that its arrays are freed sooner. If that has failed, so has it. */
FlowWorkspace *flow_work_begin_part(const FlowWorkspace *outer);
/* Frees the part, whose failure becomes the outer workspace's. Gives `result`, unless that is NULL, as its own. */
FlowArrays *flow_work_end_part(FlowWorkspace *outer, FlowWorkspace *part, const FlowArrays *result);

/* Zeroed memory that lasts as long as the workspace. */
gpointer flow_work_allocate(FlowWorkspace *work, gsize size);
/* Replaces `*kept`, which may be NULL, by a copy of the arrays, unless the workspace has failed. */
void flow_work_keep(const FlowWorkspace *work, FlowArrays **kept, const FlowArrays *arrays);

/* Nodes. These compute nothing, and take references to the storage that they read. */

/* Zeroed room for `count` of them. */
FlowRef *flow_work_refs(FlowWorkspace *work, guint count);
/* Two lists of them as one. */
FlowRef *flow_work_join(FlowWorkspace *work, const FlowRef *first, guint n_first, const FlowRef *second,
                        guint n_second);
/* A value that may differ from batch to batch without a new kernel. */
FlowRef flow_work_scalar(FlowWorkspace *work, FlowType type, FlowScalar value);
FlowRef flow_work_i64(FlowWorkspace *work, gint64 value);
/* The element at the row's index. The step must have no more rows than the array. */
FlowRef flow_work_column(FlowWorkspace *work, const FlowArray *array);
/* Likewise of a bitmap of `rows` bits, from bit `offset`. */
FlowRef flow_work_bit(FlowWorkspace *work, FlowStorage *bitmap, gint64 offset, gint64 rows);
/* The element at any index; 0 outside the array. */
FlowRef flow_work_gather(FlowWorkspace *work, const FlowArray *array, FlowRef index);
/* A node for each array: its element at `*index`, or at the row's index if that is NULL. */
FlowRef *flow_work_read(FlowWorkspace *work, const FlowArrays *arrays, const FlowRef *index);

/* Places in an array, as i64s: from `low` to before `high`. */
typedef struct {
  FlowRef low, high;
} FlowBounds;

FlowBounds flow_work_bounds(FlowWorkspace *work, const FlowArrays *arrays);
/* The part of `within` whose u64s, which must not fall there, equal `value`. It is empty where they would be if there
 * are none. So a search by several words is one of these after another. */
FlowBounds flow_work_search(FlowWorkspace *work, const FlowArray *array, FlowRef value, FlowBounds within);

/* The view's roots for its row number `*position`, counted from its first, or for the row's index if that is NULL. */
FlowRef *flow_work_import(FlowWorkspace *work, const FlowView *view, const FlowRef *position);
/* Likewise for the row's index. An axis whose cycles start with the view stays one of the index, which is cheaper, but
 * gives views that start elsewhere different kernels. */
FlowRef *flow_work_import_keeping_axes(FlowWorkspace *work, const FlowView *view);
/* Fills an empty view of `rows` rows with these roots. */
void flow_work_view(FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint n_roots, FlowView *view);
/* A new batch, or NULL after a failure. `roots` are laid out as a batch's. `dictionaries`, which may be NULL, has one
 * for each string column. */
FlowBatch *flow_work_batch(FlowWorkspace *work, FlowSchema *schema, gint64 rows, const FlowRef *roots,
                           FlowDictionary *const *dictionaries);
/* Likewise with the rows, predicate and columns of `batch`, then a term for each further column of `schema`. */
FlowBatch *flow_work_extend(FlowWorkspace *work, const FlowBatch *batch, FlowSchema *schema, const FlowTerm *terms,
                            FlowDictionary *const *dictionaries);

/* Steps. */

/* Arrays for a step to fill, with the types of `roots` (NULL for u64s) and no rows. */
FlowArrays *flow_work_arrays(FlowWorkspace *work, const FlowRef *roots, guint count);
/* Gives array number `index` dense storage of `arrays->rows` values, and takes the reference to it. */
void flow_arrays_fill(FlowArrays *arrays, guint index, FlowStorage *storage);
/* Makes an array that is not yet filled share another's values. */
void flow_arrays_share(FlowArrays *arrays, guint index, const FlowArray *array);

FlowArrays *flow_work_store(FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint count);
/* Only the rows where `predicate` holds. Unless that is constant, it waits for their number. */
FlowArrays *flow_work_select(FlowWorkspace *work, gint64 rows, FlowRef predicate, const FlowRef *roots, guint count);
/* These two copy nothing. Reversed arrays are not dense. */
FlowArrays *flow_work_slice(FlowWorkspace *work, const FlowArrays *arrays, gint64 first, gint64 rows);
FlowArrays *flow_work_reverse(FlowWorkspace *work, const FlowArrays *arrays);
/* The rows of one or more parts, one after another. Their arrays are dense, and of the same types. */
FlowArrays *flow_work_concatenate(FlowWorkspace *work, const FlowArrays *const *parts, guint n_parts);
/* One array of i64s, which lists the rows in the stable order of some u64 `words`, the first of which counts most.
 * Each is below 2^bits. */
FlowArrays *flow_work_sort(FlowWorkspace *work, gint64 rows, const FlowRef *words, const guint *bits, guint n_words);
/* Waits for one row of the arrays. After a failure the values are 0. */
void flow_work_fetch(FlowWorkspace *work, const FlowArrays *arrays, gint64 row, FlowScalar *values);

G_END_DECLS
