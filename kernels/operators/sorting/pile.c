/* With a limit, a row is held only if it comes before the bound of its key. Whenever the rows held have doubled, they
 * are sorted and cut back, which gives tighter bounds. Rows in random order then soon stop passing. Rows that keep
 * getting better all pass, and are thinned by the bounds of a sample of themselves. */
#include "kernels/operators/sorting/pile.h"

#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/sorting/arrange.h"
#include "kernels/operators/sorting/bounds.h"
#include "kernels/operators/sorting/hoard.h"
#include "kernels/operators/sorting/values.h"

#include <math.h>

enum {
  FIRST_ROWS = 1 << 15, /* are taken before there are bounds; later pieces grow */
  GROWTH = 31,
  SPARE_ROWS = 1 << 10,
  CROWD_ROWS = 1 << 16,
  KEYED_SAMPLE_STEP = 32,
  /* A sink cuts a longer batch much finer, and each piece that leaves a GPU takes along all that its row() reads. */
  OUTPUT_ROWS = 1 << 26,
};

struct FlowPile {
  FlowCriteria *criteria;
  gboolean is_keyed;
  FlowHoard hoard;

  FlowSortBounds bounds, sample_bounds;
  gint64 seen, kept; /* rows: of all views, and after the last cut */
  char *parameters;  /* the values that the bounds hold for */
};

FlowPile *flow_pile_new(FlowCriteria *criteria, gboolean is_keyed) {
  FlowPile *pile = g_new0(FlowPile, 1);
  pile->criteria = criteria;
  pile->is_keyed = is_keyed && criteria->n_groups > 0;
  pile->hoard.feed.schema = pile->hoard.recent.schema = criteria->schema;
  pile->bounds.criteria = pile->sample_bounds.criteria = criteria;
  pile->bounds.first_key = pile->sample_bounds.first_key = is_keyed ? 0 : criteria->n_groups;
  return pile;
}

void flow_pile_free(FlowPile *pile) {
  flow_hoard_clear(&pile->hoard);
  flow_sort_bounds_clear(&pile->bounds);
  flow_sort_bounds_clear(&pile->sample_bounds);
  g_free(pile->parameters);
  g_free(pile);
}

/* Empties the hoard, which has rows. */
static FlowBatch *sort_hoard(FlowPile *pile, FlowStream *stream, GError **error) {
  FlowFeed *feed = flow_hoard_open(&pile->hoard);
  if (!pile->is_keyed && flow_feed_is_values(feed, pile->criteria, stream))
    return flow_arrange_values(pile->criteria, feed, stream, error);
  g_autoptr(FlowBatch) whole =
      feed->batches.length == 1 ? flow_feed_take(feed, G_MAXINT64) : flow_feed_concatenate(feed, stream, error);
  return whole ? flow_arrange(pile->criteria, whole, NULL, pile->is_keyed, stream, error) : NULL;
}

static gboolean cut_back(FlowPile *pile, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) sorted = sort_hoard(pile, stream, error);
  g_autoptr(FlowBatch) best = sorted ? flow_batch_copy(sorted, stream, error) : NULL;
  if (!best)
    return FALSE;
  pile->kept = best->view.rows;
  return flow_hoard_add(&pile->hoard, best, FALSE, stream, error) &&
         flow_sort_bounds_set(&pile->bounds, best, stream, error);
}

/* The rows that pass both the predicate and the bounds. */
static FlowBatch *admit(FlowSortBounds *bounds, FlowBatch *batch, gboolean ties_pass, FlowStream *stream,
                        GError **error) {
  if (!bounds->table && !flow_batch_is_filtered(batch))
    return flow_batch_ref(batch);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowRef passes = flow_sort_bounds_admit(bounds, work, batch, ties_pass);
  FlowRef position = flow_build_cast(builder, FLOW_TYPE_U32, flow_build_index(builder));
  const FlowArrays *found = flow_work_select(work, batch->view.rows, passes, &position, 1);
  FlowBatch *admitted =
      flow_criteria_gather(bounds->criteria, work, batch, found->rows, flow_work_column(work, found->at));
  return flow_workspace_check(work, error) ? admitted : NULL;
}

/* A row from somewhere in each `step` rows, so that keys which take turns are all met. */
static FlowBatch *take_sample(const FlowCriteria *criteria, const FlowBatch *batch, gint64 step, FlowStream *stream,
                              GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowRef length = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = step});
  FlowRef offset = flow_build_binary(builder, FLOW_OP_MODULO, flow_build_unary(builder, FLOW_OP_MIX, index), length);
  FlowRef position =
      flow_build_binary(builder, FLOW_OP_ADD, flow_build_binary(builder, FLOW_OP_MULTIPLY, index, length), offset);
  g_autoptr(FlowBatch) sample = flow_criteria_gather(criteria, work, batch, batch->view.rows / step, position);
  return flow_batch_copy(sample, stream, error);
}

/* About `step` rows pass for each that is wanted, so the square root makes them as many as the sample's. */
static FlowBatch *thin(FlowPile *pile, FlowBatch *crowd, FlowStream *stream, GError **error) {
  gint64 step = (gint64)sqrt((double)crowd->view.rows / (double)pile->criteria->limit);
  if (crowd->view.rows < CROWD_ROWS || step < 4)
    return flow_batch_ref(crowd);
  step = pile->is_keyed ? MIN(step, KEYED_SAMPLE_STEP) : step;
  g_autoptr(FlowBatch) sample = take_sample(pile->criteria, crowd, step, stream, error);
  g_autoptr(FlowBatch) best = sample ? flow_arrange(pile->criteria, sample, NULL, pile->is_keyed, stream, error) : NULL;
  if (!best || !flow_sort_bounds_set(&pile->sample_bounds, best, stream, error))
    return NULL;
  return admit(&pile->sample_bounds, crowd, TRUE, stream, error);
}

static gboolean add_best(FlowPile *pile, FlowBatch *piece, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) crowd = admit(&pile->bounds, piece, FALSE, stream, error);
  if (!crowd || crowd->view.rows == 0)
    return crowd != NULL;
  g_autoptr(FlowBatch) few = thin(pile, crowd, stream, error);
  if (!few || !flow_hoard_add(&pile->hoard, few, TRUE, stream, error))
    return FALSE;
  gint64 spare = flow_hoard_rows(&pile->hoard) - MAX(2 * pile->kept, pile->criteria->limit);
  return spare < SPARE_ROWS || cut_back(pile, stream, error);
}

/* Bounds that were found with other values would drop the wrong rows. */
static void watch_parameters(FlowPile *pile) {
  const FlowParameters *parameters = flow_projection_program(pile->criteria->projection)->parameters;
  GString *values = g_string_new(NULL);
  for (guint i = 0; i < flow_parameters_count(parameters); i++) {
    const FlowConstant *constant = flow_parameters_value(parameters, i);
    const char *text = constant->text ? constant->text : "";
    g_string_append_printf(values, "%" G_GUINT64_FORMAT " %zu %s", constant->value.u, strlen(text), text);
  }
  if (g_strcmp0(values->str, pile->parameters) != 0)
    flow_sort_bounds_empty(&pile->bounds);
  g_free(pile->parameters);
  pile->parameters = g_string_free(values, FALSE);
}

gboolean flow_pile_add(FlowPile *pile, FlowBatch *batch, FlowStream *stream, GError **error) {
  if (!flow_criteria_have_limit(pile->criteria))
    return flow_hoard_add(&pile->hoard, batch, FALSE, stream, error);
  watch_parameters(pile);
  for (gint64 first = 0, rows; first < batch->view.rows; first += rows) {
    rows = MIN(batch->view.rows - first, CLAMP(GROWTH * pile->seen, FIRST_ROWS, FLOW_SORT_MOST_ROWS));
    pile->seen = MIN(pile->seen + rows, FLOW_SORT_MOST_ROWS);
    g_autoptr(FlowBatch) piece = flow_batch_slice(batch, first, rows);
    if (!add_best(pile, piece, stream, error))
      return FALSE;
  }
  return TRUE;
}

gboolean flow_pile_take(FlowPile *pile, FlowStream *stream, GPtrArray *output, GError **error) {
  flow_sort_bounds_empty(&pile->bounds);
  pile->seen = pile->kept = 0;
  if (flow_hoard_rows(&pile->hoard) == 0)
    return TRUE;
  g_autoptr(FlowBatch) sorted = sort_hoard(pile, stream, error);
  for (gint64 first = 0; sorted && first < sorted->view.rows; first += OUTPUT_ROWS)
    g_ptr_array_add(output, flow_batch_slice(sorted, first, MIN(sorted->view.rows - first, OUTPUT_ROWS)));
  return sorted != NULL;
}
