#include "kernels/operators/joining/zip.h"

#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/operators/frames/frame.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/joining/overlay.h"
#include "kernels/operators/joining/recoder.h"
#include "kernels/operators/keys.h"

#define RENAME_ADVICE "Set prefixes, such as \"a_, b_\", or rename or drop one with flowmap."

typedef struct {
  guint input, column;
} Source;

/* A column that is left out, since output column number `kept` should have the same values. */
typedef struct {
  Source source;
  guint kept;
  FlowRecoder recoder;
} Twin;

typedef struct {
  FlowCombiner base;
  gboolean stops_at_shortest;
  guint n_inputs;
  FlowFeed **feeds;
  GArray *sources; /* of Source, for each output column */
  GArray *twins;   /* of Twin */
} Zip;

/* The same number of rows from the start of each feed. */
typedef struct {
  GPtrArray *batches;
  const FlowView **views;
  FlowOverlay *overlay;
} Lineup;

static void clear_lineup(Lineup *lineup) {
  flow_overlay_free(lineup->overlay);
  g_free(lineup->views);
  g_ptr_array_unref(lineup->batches);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lineup, clear_lineup)

static Lineup line_up(const Zip *zip, gint64 rows) {
  Lineup lineup = {g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref),
                   .views = g_new(const FlowView *, zip->n_inputs)};
  for (guint i = 0; i < zip->n_inputs; i++) {
    FlowBatch *first = flow_feed_peek(zip->feeds[i]);
    FlowBatch *batch = first->view.rows == rows ? flow_batch_ref(first) : flow_batch_slice(first, 0, rows);
    g_ptr_array_add(lineup.batches, batch);
    lineup.views[i] = &batch->view;
  }
  lineup.overlay = flow_overlay_new(lineup.views, zip->n_inputs);
  return lineup;
}

static FlowOverlayRoot value_of(Source source) {
  return (FlowOverlayRoot){source.input, FLOW_ROOT_VALUE(source.column)};
}

static FlowOverlayRoot validity_of(Source source) {
  return (FlowOverlayRoot){source.input, FLOW_ROOT_VALID(source.column)};
}

static FlowDictionary *dictionary_of(const Lineup *lineup, Source source) {
  return ((FlowBatch *)lineup->batches->pdata[source.input])->dictionaries[source.column];
}

/* Twins */

static Source sibling_of(const Zip *zip, const Twin *twin) {
  return g_array_index(zip->sources, Source, twin->kept);
}

static gboolean is_surely_same(const Zip *zip, const Lineup *lineup, const Twin *twin) {
  Source kept = sibling_of(zip, twin);
  return flow_overlay_same(lineup->overlay, value_of(kept), value_of(twin->source)) &&
         flow_overlay_same(lineup->overlay, validity_of(kept), validity_of(twin->source)) &&
         dictionary_of(lineup, kept) == dictionary_of(lineup, twin->source);
}

static FlowRef build_difference(FlowBuilder *builder, FlowTerm a, FlowTerm b) {
  FlowRef values = flow_build_binary(builder, FLOW_OP_NOT_EQUAL, flow_build_order(builder, a.value),
                                     flow_build_order(builder, b.value));
  FlowRef beside_value =
      flow_build_binary(builder, FLOW_OP_LOGICAL_OR, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, b.valid), values);
  return flow_build_if(builder, a.valid, beside_value, b.valid);
}

/* Compares the values of twins that are not the same terms. It waits for the answer, which no row may outrun. */
static gboolean compare_twins(Zip *zip, const Lineup *lineup, const GPtrArray *doubtful, FlowStream *stream,
                              GError **error) {
  guint n_roots = FLOW_N_ROOTS(2 * doubtful->len);
  g_autofree FlowOverlayRoot *chosen = g_new0(FlowOverlayRoot, n_roots);
  chosen[FLOW_ROOT_ROW].root = FLOW_ROOT_ROW;
  for (guint i = 0; i < 2 * doubtful->len; i++) {
    const Twin *twin = doubtful->pdata[i / 2];
    Source source = i % 2 ? twin->source : sibling_of(zip, twin);
    chosen[FLOW_ROOT_VALUE(i)] = value_of(source);
    chosen[FLOW_ROOT_VALID(i)] = validity_of(source);
  }
  g_auto(FlowView) view = {0};
  flow_overlay_view(lineup->overlay, chosen, n_roots, &view);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  const FlowRef *roots = flow_work_import(work, &view, NULL);
  FlowRef culprit = flow_build_i64(builder, -1);
  for (guint i = doubtful->len; i-- > 0;) {
    Twin *twin = doubtful->pdata[i];
    FlowTerm kept = {roots[FLOW_ROOT_VALUE(2 * i)], roots[FLOW_ROOT_VALID(2 * i)]};
    FlowTerm other = {roots[FLOW_ROOT_VALUE(2 * i + 1)], roots[FLOW_ROOT_VALID(2 * i + 1)]};
    other.value = flow_recode(&twin->recoder, work, other.value, dictionary_of(lineup, twin->source),
                              dictionary_of(lineup, sibling_of(zip, twin)));
    culprit = flow_build_if(builder, build_difference(builder, kept, other), flow_build_i64(builder, i), culprit);
  }
  FlowRef differs = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, roots[FLOW_ROOT_PREDICATE],
                                      flow_build_with(builder, FLOW_OP_NOT_EQUAL, culprit, -1));
  if (flow_work_select(work, view.rows, differs, NULL, 0)->rows == 0)
    return flow_workspace_check(work, error);

  FlowScalar found[2];
  flow_work_fetch(work, flow_work_select(work, view.rows, differs, (FlowRef[]){culprit, roots[FLOW_ROOT_ROW]}, 2), 0,
                  found);
  const Twin *twin = doubtful->pdata[found[0].i];
  return flow_workspace_check(work, error) &&
         flow_fail(error, FLOW_ERROR_DATA,
                   "The pads '%s' and '%s' both have a column '%s', whose values differ at row %" G_GINT64_FORMAT
                   ". " RENAME_ADVICE,
                   zip->feeds[sibling_of(zip, twin).input]->name, zip->feeds[twin->source.input]->name,
                   zip->base.schema->fields[twin->kept].name, found[1].i);
}

/* Steps */

static FlowBatch *merge(const Zip *zip, const Lineup *lineup, FlowStream *stream) {
  guint n_columns = zip->sources->len;
  g_autofree FlowOverlayRoot *roots = g_new0(FlowOverlayRoot, FLOW_N_ROOTS(n_columns));
  roots[FLOW_ROOT_ROW].root = FLOW_ROOT_ROW;
  for (guint i = 0; i < n_columns; i++) {
    roots[FLOW_ROOT_VALUE(i)] = value_of(g_array_index(zip->sources, Source, i));
    roots[FLOW_ROOT_VALID(i)] = validity_of(g_array_index(zip->sources, Source, i));
  }
  FlowView view;
  flow_overlay_view(lineup->overlay, roots, FLOW_N_ROOTS(n_columns), &view);
  view.trail = flow_stats_extend_trail(view.trail, stream);
  FlowBatch *batch = flow_batch_new(zip->base.schema, stream->device, &view);
  for (guint i = 0; i < n_columns; i++) {
    FlowDictionary *dictionary = dictionary_of(lineup, g_array_index(zip->sources, Source, i));
    batch->dictionaries[i] = dictionary ? flow_dictionary_ref(dictionary) : NULL;
  }
  return batch;
}

/* Carries out the predicate of the feed's first batch, if it has one. */
static gboolean count_first(FlowFeed *feed, FlowStream *stream, GError **error) {
  FlowBatch *counted = flow_feed_take_counted(feed, G_MAXINT64, stream, error);
  if (counted)
    flow_feed_prepend(feed, counted);
  return counted != NULL;
}

/* 1 with no framing. */
static gint64 frame_rows(const Zip *zip) {
  return MAX(1, flow_frame_rows(zip->base.schema));
}

/* The rows that have been given of a frame that came in several batches. */
static gint64 *rows_into_frame(const Zip *zip) {
  FlowFeed *first = zip->feeds[0];
  if (!first->notes)
    first->notes = g_new0(gint64, 1);
  return first->notes;
}

static gboolean has_video(const FlowFeed *feed) {
  return feed->rows > 0 && feed->schema->media && feed->schema->width > 0;
}

/* Not before rows meet, since the inputs' sizes change one after another. */
static gboolean check_video_sizes(const Zip *zip, GError **error) {
  const FlowSchema *first = zip->feeds[0]->schema;
  for (guint i = 1; has_video(zip->feeds[0]) && i < zip->n_inputs; i++) {
    const FlowSchema *other = zip->feeds[i]->schema;
    if (has_video(zip->feeds[i]) && (other->width != first->width || other->height != first->height))
      return flow_fail(error, FLOW_ERROR_DATA,
                       "The video on the pad '%s' is %d by %d, but that on '%s' is %d by %d. Give them one size with "
                       "videoscale and a caps filter.",
                       zip->feeds[0]->name, first->width, first->height, zip->feeds[i]->name, other->width,
                       other->height);
  }
  return TRUE;
}

static gboolean zip_rows(Zip *zip, gint64 rows, FlowStream *stream, FlowStep *step, GError **error) {
  g_auto(Lineup) lineup = line_up(zip, rows);
  gboolean is_aligned = TRUE;
  for (guint i = 1; i < zip->n_inputs; i++)
    is_aligned &= flow_overlay_same(lineup.overlay, (FlowOverlayRoot){0, FLOW_ROOT_PREDICATE},
                                    (FlowOverlayRoot){i, FLOW_ROOT_PREDICATE});
  if (!is_aligned) {
    for (guint i = 0; i < zip->n_inputs; i++)
      if (!count_first(zip->feeds[i], stream, error))
        return FALSE;
    return TRUE;
  }

  g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
  for (guint i = 0; i < zip->twins->len; i++)
    if (!is_surely_same(zip, &lineup, &g_array_index(zip->twins, Twin, i)))
      g_ptr_array_add(doubtful, &g_array_index(zip->twins, Twin, i));
  if (doubtful->len > 0 && rows > FLOW_FEED_PIECE_ROWS && zip->base.schema->width == 0)
    return zip_rows(zip, FLOW_FEED_PIECE_ROWS, stream, step, error);
  if (doubtful->len > 0 && !compare_twins(zip, &lineup, doubtful, stream, error))
    return FALSE;
  step->output = merge(zip, &lineup, stream);
  *rows_into_frame(zip) = (*rows_into_frame(zip) + rows) % frame_rows(zip);
  for (guint i = 0; i < zip->n_inputs; i++)
    flow_batch_unref(flow_feed_take(zip->feeds[i], rows));
  return TRUE;
}

/* Makes the feed's first batch `rows` long, or as long as it can be, with no predicate. */
static gboolean gather_rows(FlowFeed *feed, gint64 rows, FlowStream *stream, GError **error) {
  FlowFeed pieces = {.schema = feed->schema};
  gboolean is_good = TRUE;
  while (is_good && pieces.rows < rows && feed->rows > 0) {
    FlowBatch *piece = flow_feed_take_counted(feed, rows - pieces.rows, stream, error);
    is_good = piece != NULL;
    if (piece)
      flow_feed_append(&pieces, piece);
  }
  if (is_good && pieces.batches.length > 1) {
    FlowBatch *whole = flow_feed_concatenate(&pieces, stream, error);
    is_good = whole != NULL;
    if (whole)
      flow_feed_append(&pieces, whole);
  }
  if (is_good && pieces.rows > 0)
    flow_feed_prepend(feed, flow_feed_take(&pieces, G_MAXINT64));
  flow_feed_clear(&pieces);
  return is_good;
}

/* Frames that are cut must be copied to be whole again, so the other inputs are cut to fit the first's. Returns
 * with `step->wanted` set if one of them cannot be yet. */
static gboolean fit_frames(const Zip *zip, FlowStream *stream, FlowStep *step, GError **error) {
  gint64 rows = flow_feed_peek(zip->feeds[0])->view.rows;
  for (guint i = 1; i < zip->n_inputs && !step->wanted; i++) {
    FlowFeed *feed = zip->feeds[i];
    const FlowBatch *first = flow_feed_peek(feed);
    if (first && first->view.rows >= rows && !flow_batch_is_filtered(first))
      continue;
    if ((feed->rows >= rows || feed->has_ended) && !gather_rows(feed, rows, stream, error))
      return FALSE;
    if (feed->rows < rows && !feed->has_ended)
      step->wanted = feed;
  }
  return TRUE;
}

/* One feed has no more rows, or too few for a frame. */
static gboolean wind_up(const Zip *zip, const FlowFeed *shortest, FlowStream *stream, FlowStep *step, GError **error) {
  for (guint i = 0; i < zip->n_inputs && !zip->stops_at_shortest; i++) {
    FlowFeed *feed = zip->feeds[i];
    if (feed == shortest)
      continue;
    if (feed->rows > 0 && flow_batch_is_filtered(flow_feed_peek(feed)))
      return count_first(feed, stream, error);
    if (feed->rows > 0)
      return flow_fail(error, FLOW_ERROR_DATA,
                       "The pad '%s' has more rows than '%s'. To stop at the end of the shorter, set length=shortest.",
                       feed->name, shortest->name);
    if (!feed->has_ended && !step->wanted)
      step->wanted = feed;
  }
  step->is_finished = !step->wanted;
  return TRUE;
}

static gboolean take_step(FlowCombiner *combiner, FlowStream *stream, FlowStep *step, GError **error) {
  Zip *zip = (Zip *)combiner;
  if (!check_video_sizes(zip, error))
    return FALSE;
  if (combiner->schema->width > 0 && zip->feeds[0]->rows > 0 && !fit_frames(zip, stream, step, error))
    return FALSE;
  if (step->wanted)
    return TRUE;
  gint64 unit = frame_rows(zip);
  for (guint i = 0; i < zip->n_inputs; i++)
    if (zip->feeds[i]->rows < unit - *rows_into_frame(zip) % unit && zip->feeds[i]->has_ended)
      return wind_up(zip, zip->feeds[i], stream, step, error);
  gint64 rows = G_MAXINT64;
  for (guint i = 0; i < zip->n_inputs; i++) {
    if (zip->feeds[i]->rows == 0) {
      step->wanted = zip->feeds[i];
      return TRUE;
    }
    rows = MIN(rows, flow_feed_peek(zip->feeds[i])->view.rows);
  }
  return zip_rows(zip, rows < unit ? rows : rows - rows % unit, stream, step, error);
}

/* Columns */

/* px, py and frame only say where a row is in the first input's frames. */
static gboolean is_position(const FlowSchema *first, const FlowSchema *schema, const char *name) {
  return first->width > 0 && schema->width == first->width && schema->height == first->height &&
         g_strv_contains(flow_frame_positions, name) && flow_schema_find(first, name) >= 0;
}

static gboolean add_column(Zip *zip, const FlowZipInput *inputs, Source source, GError **error) {
  const FlowZipInput *input = &inputs[source.input];
  const FlowField *field = &input->feed->schema->fields[source.column];
  gboolean is_positional = is_position(inputs[0].feed->schema, input->feed->schema, field->name);
  if (is_positional && source.input > 0)
    return TRUE;
  g_autofree char *name = g_strconcat(is_positional ? "" : input->prefix, field->name, NULL);
  gint kept = flow_schema_find(zip->base.schema, name);
  if (kept < 0) {
    flow_schema_append(zip->base.schema, name, field->type);
    g_array_append_val(zip->sources, source);
    return TRUE;
  }
  const FlowZipInput *owner = &inputs[g_array_index(zip->sources, Source, kept).input];
  FlowType type = zip->base.schema->fields[kept].type;
  if (type != field->type)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The pads '%s' and '%s' both have a column '%s', as %s and as %s. " RENAME_ADVICE,
                     owner->feed->name, input->feed->name, name, flow_type_name(type), flow_type_name(field->type));
  if (owner->family != input->family)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The pads '%s' and '%s' both have a column '%s', from different sources. " RENAME_ADVICE,
                     owner->feed->name, input->feed->name, name);
  g_array_append_vals(zip->twins, &(Twin){source, .kept = (guint)kept}, 1);
  return TRUE;
}

/* Before any other column, so that one of the same name replaces it. */
static void add_unread_columns(FlowSchema *schema, const FlowZipInput *inputs, guint n_inputs) {
  flow_schema_forget_unread(schema);
  for (guint i = 0; i < n_inputs; i++) {
    const FlowSchema *own = inputs[i].feed->schema;
    for (guint column = 0; column < own->n_unread; column++) {
      g_autofree char *name = g_strconcat(inputs[i].prefix, own->unread[column].name, NULL);
      flow_schema_add_unread(schema, name, own->unread[column].reason);
    }
  }
}

static void free_zip(FlowCombiner *combiner) {
  Zip *zip = (Zip *)combiner;
  for (guint i = 0; i < zip->twins->len; i++)
    flow_recoder_clear(&g_array_index(zip->twins, Twin, i).recoder);
  g_array_unref(zip->twins);
  g_array_unref(zip->sources);
  g_free(zip->feeds);
  g_free(zip);
}

FlowCombiner *flow_zip_new(const FlowZipInput *inputs, guint n_inputs, gboolean stops_at_shortest, GError **error) {
  static const FlowCombinerClass methods = {take_step, free_zip};
  Zip *zip = g_new(Zip, 1);
  *zip = (Zip){{&methods, flow_schema_new_shaped_as(inputs[0].feed->schema)},
               stops_at_shortest,
               n_inputs,
               g_new(FlowFeed *, n_inputs),
               g_array_new(FALSE, FALSE, sizeof(Source)),
               g_array_new(FALSE, FALSE, sizeof(Twin))};
  g_autoptr(FlowCombiner) combiner = &zip->base;
  add_unread_columns(zip->base.schema, inputs, n_inputs);
  for (guint i = 0; i < n_inputs; i++) {
    zip->feeds[i] = inputs[i].feed;
    for (guint column = 0; column < inputs[i].feed->schema->n_fields; column++)
      if (!add_column(zip, inputs, (Source){i, column}, error))
        return NULL;
  }
  return g_steal_pointer(&combiner);
}
