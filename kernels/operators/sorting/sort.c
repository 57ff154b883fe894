#include "kernels/operators/sorting/sort.h"

#include "common/types/error.h"
#include "kernels/operators/sorting/arrange.h"
#include "kernels/operators/sorting/hoard.h"
#include "kernels/operators/sorting/runs.h"
#include "kernels/operators/sorting/segments.h"

/* A frame of this many rows is better filtered by its first few than sorted. */
enum { MOST_ROWS = 1 << 26, LARGE_FRAME_ROWS = 1 << 18 };

typedef struct {
  FlowTransform parent;
  FlowCriteria *criteria;
  FlowPile *pile;
  FlowSortRuns *runs; /* or NULL */
  gint64 frame_rows;  /* 0 unless each frame is sorted by itself */
} Sort;

/* Whether the one key of `by` is the frames' rows or columns, or there is none. If so, these are the segments. */
static gboolean find_lines(const Sort *sort, const FlowBatch *keys, FlowSegments *lines) {
  *lines = (FlowSegments){keys->view.rows / sort->frame_rows, sort->frame_rows, .step = 1};
  if (sort->criteria->n_groups == 0)
    return TRUE;
  const FlowGraph *graph = keys->view.graph;
  const FlowNode *key = flow_graph_root(graph, FLOW_ROOT_VALUE(0));
  if (sort->criteria->n_groups > 1 || !flow_node_is_index_axis(graph, key) ||
      !flow_node_is_true(flow_graph_root(graph, FLOW_ROOT_VALID(0))) || sort->frame_rows % key->axis.size != 0)
    return FALSE;
  lines->count *= key->axis.size;
  lines->longest /= key->axis.size;
  if (key->axis.stride == lines->longest)
    return TRUE;
  lines->step = key->axis.size;
  return key->axis.stride == 1 && !sort->runs && !flow_criteria_have_limit(sort->criteria);
}

static FlowBatch *sort_frames(Sort *sort, const FlowBatch *frames, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) keys = flow_projection_apply(sort->criteria->projection, frames, stream, error);
  if (!keys || !flow_sort_check_rows(frames->view.rows, error))
    return NULL;
  FlowSegments lines;
  if (find_lines(sort, keys, &lines) && (lines.step == 1 || flow_segments_fit(&lines, stream)))
    return flow_arrange_segments(sort->criteria, frames, &lines, stream, error);
  if (sort->runs)
    return flow_sort_runs_of_frames(sort->runs, frames, sort->frame_rows, stream, error);
  FlowSegments each = {frames->view.rows / sort->frame_rows, sort->frame_rows, .step = 1};
  return flow_arrange(sort->criteria, frames, &each, TRUE, stream, error);
}

static gboolean pile_frames(Sort *sort, const FlowBatch *frames, FlowStream *stream, GPtrArray *output,
                            GError **error) {
  for (gint64 first = 0; first < frames->view.rows; first += sort->frame_rows) {
    g_autoptr(FlowBatch) frame = flow_batch_slice(frames, first, sort->frame_rows);
    if (!flow_pile_add(sort->pile, frame, stream, error) || !flow_pile_take(sort->pile, stream, output, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean add(Sort *sort, FlowBatch *batch, FlowStream *stream, GPtrArray *output, GError **error) {
  if (!sort->frame_rows)
    return sort->runs ? flow_sort_runs_add(sort->runs, batch, stream, output, error)
                      : flow_pile_add(sort->pile, batch, stream, error);
  if (flow_criteria_have_limit(sort->criteria) && sort->criteria->n_groups == 0 && sort->frame_rows >= LARGE_FRAME_ROWS)
    return pile_frames(sort, batch, stream, output, error);
  FlowBatch *sorted = sort_frames(sort, batch, stream, error);
  if (sorted)
    g_ptr_array_add(output, sorted);
  return sorted != NULL;
}

/* Adds the cure to a lack of memory. Returns FALSE. */
static gboolean advise(const Sort *sort, GError **error) {
  if (!error || !g_error_matches(*error, FLOW_ERROR, FLOW_ERROR_MEMORY))
    return FALSE;
  g_autoptr(GError) cause = g_steal_pointer(error);
  const char *span = sort->frame_rows ? "frame" : sort->runs ? "run" : "stream";
  if (flow_criteria_have_limit(sort->criteria))
    return flow_fail(error, FLOW_ERROR_MEMORY,
                     "%s A sort holds up to `limit` rows of each key until the %s ends. Lower limit, or drop rows and "
                     "columns first with flowfilter and flowmap keep.",
                     cause->message, span);
  return flow_fail(error, FLOW_ERROR_MEMORY,
                   "%s A sort holds every row until the %s ends. Set limit to keep only the first rows, or drop rows "
                   "and columns first with flowfilter and flowmap keep.%s",
                   cause->message, span,
                   sort->criteria->n_groups > 0 && !sort->runs ? " If each key's rows come together, set runs=true."
                                                               : "");
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  Sort *sort = (Sort *)transform;
  return batch->view.rows == 0 || sort->criteria->limit == 0 || add(sort, batch, stream, output, error) ||
         advise(sort, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Sort *sort = (Sort *)transform;
  return flow_pile_take(sort->pile, stream, output, error) || advise(sort, error);
}

static void free_sort(FlowTransform *transform) {
  Sort *sort = (Sort *)transform;
  if (sort->runs)
    flow_sort_runs_clear(sort->runs);
  g_free(sort->runs);
  flow_pile_free(sort->pile);
  flow_criteria_free(sort->criteria);
  g_free(sort);
}

FlowTransform *flow_sort_new(FlowSchema *input, const FlowSortSettings *settings, FlowParameters *parameters,
                             GError **error) {
  static const FlowTransformClass methods = {.process = process, .drain = drain, .free = free_sort};
  FlowCriteria *criteria = flow_criteria_new(input, settings, parameters, error);
  if (!criteria)
    return NULL;
  Sort *sort = g_new(Sort, 1);
  *sort = (Sort){{&methods, flow_schema_ref(criteria->schema), MOST_ROWS, .takes_frames = settings->per_frame,
                  .holds_nothing = settings->per_frame},
                 criteria,
                 flow_pile_new(criteria, !settings->runs),
                 .frame_rows = settings->per_frame ? flow_frame_rows(input) : 0};
  if (settings->runs) {
    sort->runs = g_new0(FlowSortRuns, 1);
    sort->runs->criteria = criteria;
    sort->runs->pile = sort->pile;
  }
  return &sort->parent;
}
