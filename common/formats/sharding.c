#include "common/formats/sharding.h"

#include "common/formats/cells.h"
#include "common/types/error.h"

typedef struct {
  guint64 start, size; /* among all the files: in bytes for text, and else in rows */
  FlowTextFacts text;  /* from the longest reading so far */
} Span;

struct FlowSharding {
  FlowShard shard;
  const GPtrArray *files;
  FlowOnError on_error;
  Span *spans;        /* for each file; NULL until the format is known */
  guint64 bytes;      /* of all of them */
  guint64 begin, end; /* of the shard, as the spans count */

  FlowShare share;
  gboolean is_sizing;
  gboolean has_lost_count; /* the survey can set no more landmarks */
  guint resumed_input;     /* after a restart, the rows before this place are not given */
  guint64 resumed_offset;

  gint64 rows_given; /* since the last restart */
  gboolean has_given_batch;
  FlowBatch *empty;
};

FlowSharding *flow_sharding_new(FlowShard shard, const GPtrArray *files, FlowOnError on_error) {
  FlowSharding *sharding = g_new(FlowSharding, 1);
  *sharding = (FlowSharding){shard, files, .on_error = on_error};
  return sharding;
}

void flow_sharding_free(FlowSharding *sharding) {
  g_clear_pointer(&sharding->empty, flow_batch_unref);
  g_free(sharding->spans);
  g_free(sharding);
}

/* The last shard also has any empty files at the end. */
static void cut(FlowSharding *sharding, guint64 total) {
  sharding->begin = flow_shard_begin(sharding->shard, total);
  sharding->end =
      sharding->shard.index + 1 < sharding->shard.count ? flow_shard_end(sharding->shard, total) : FLOW_BEYOND;
}

static void lay_out(FlowSharding *sharding, gboolean is_text) {
  sharding->spans = g_new0(Span, sharding->files->len);
  for (guint i = 0; i < sharding->files->len; i++) {
    guint64 size = ((const FlowFile *)sharding->files->pdata[i])->size;
    if (is_text)
      sharding->spans[i] = (Span){sharding->bytes, .size = size};
    sharding->bytes += size;
  }
  sharding->share.is_measuring = !is_text;
  if (is_text)
    cut(sharding, sharding->bytes);
}

/* A place among all the files as one within this file. */
static guint64 localise(const Span *span, guint64 place) {
  return place <= span->start ? 0 : place - span->start >= span->size ? FLOW_BEYOND : place - span->start;
}

static gboolean is_inside(guint64 place) {
  return place != 0 && place != FLOW_BEYOND;
}

/* Text that is packed or wide may be any times as long as its file, so it is cut in proportion. */
static guint64 scale(const Span *span, guint64 place) {
  return is_inside(place) ? (guint64)((unsigned __int128)place * span->text.size / span->size) : place;
}

static void share_for_survey(FlowSharding *sharding, gboolean is_recoded) {
  FlowShare *share = &sharding->share;
  if (sharding->has_lost_count || (is_recoded && is_inside(share->begin)))
    share->begin = 0;
  share->end = FLOW_BEYOND;
}

static void share_for_parsing(FlowSharding *sharding, FlowLayers *layers, gboolean is_recoded) {
  FlowShare *share = &sharding->share;
  const Span *span = &sharding->spans[share->input];
  if (is_recoded) {
    sharding->is_sizing = !span->text.has_ended && (is_inside(share->begin) || is_inside(share->end));
    share->begin = scale(span, share->begin);
    share->end = scale(span, share->end);
  }
  if (share->input <= sharding->resumed_input)
    share->begin = MAX(share->begin, share->input < sharding->resumed_input ? FLOW_BEYOND : sharding->resumed_offset);
  flow_layers_recall(layers, span->text);
}

gboolean flow_sharding_begin_input(FlowSharding *sharding, guint index, FlowLayers *layers, gboolean is_survey,
                                   GError **error) {
  FlowShare *share = &sharding->share;
  gboolean is_recoded = FALSE;
  if (!flow_layers_find_recoding(layers, &is_recoded, error))
    return FALSE;
  if (!sharding->spans)
    lay_out(sharding, layers->decoder != NULL);
  share->input = index;
  share->is_in_doubt = FALSE;
  share->begin = share->is_measuring ? FLOW_BEYOND : localise(&sharding->spans[index], sharding->begin);
  share->end = share->is_measuring ? FLOW_BEYOND : localise(&sharding->spans[index], sharding->end);
  if (is_survey)
    share_for_survey(sharding, is_recoded);
  else
    share_for_parsing(sharding, layers, is_recoded);
  layers->top->share = share;
  return TRUE;
}

void flow_sharding_end_input(FlowSharding *sharding, const FlowLayers *layers) {
  sharding->is_sizing = FALSE;
  if (!layers->top || !layers->top->share)
    return;
  FlowTextFacts facts = flow_layers_get_facts(layers);
  FlowTextFacts *known = &sharding->spans[sharding->share.input].text;
  if (facts.has_ended || facts.size > known->size)
    *known = facts;
}

gboolean flow_sharding_is_sizing(const FlowSharding *sharding) {
  return sharding->is_sizing;
}

FlowRead flow_sharding_size_text(const FlowLayers *layers, GError **error) {
  enum { ROOM = 1 << 20 };
  g_autofree guint8 *room = g_malloc(ROOM);
  gssize count = flow_input_read(layers->top, room, ROOM, error);
  return count < 0 ? FLOW_READ_FAILED : count == ROOM ? FLOW_READ_BUSY : FLOW_READ_END;
}

void flow_sharding_pass_surveyed(FlowSharding *sharding) {
  FlowShare *share = &sharding->share;
  sharding->has_lost_count |= share->is_in_doubt || share->begin != FLOW_BEYOND;
  if (!sharding->has_lost_count && share->input + 1 < sharding->files->len)
    share->landmark = (FlowLandmark){share->input + 1, .rows = share->rows_passed};
}

guint flow_sharding_start(FlowSharding *sharding) {
  sharding->share.rows_passed = sharding->share.landmark.rows;
  sharding->rows_given = 0;
  return sharding->share.landmark.input;
}

FlowBatch *flow_sharding_place(FlowSharding *sharding, FlowBatch *batch) {
  if (batch->view.rows == 0) {
    g_clear_pointer(&sharding->empty, flow_batch_unref);
    sharding->empty = batch;
    return NULL;
  }
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  FlowBatch *placed = flow_batch_new_stored(batch->schema, batch->device, columns, batch->view.rows,
                                            sharding->share.rows_passed + sharding->rows_given);
  sharding->rows_given += batch->view.rows;
  sharding->has_given_batch = TRUE;
  flow_batch_unref(batch);
  return placed;
}

/* Earlier files are left out, unless only their values can show how many of their rows are kept. */
static guint finish_measuring(FlowSharding *sharding, guint64 total) {
  guint first = 0;
  cut(sharding, total);
  while (sharding->on_error != FLOW_ON_ERROR_SKIP && first + 1 < sharding->files->len &&
         localise(&sharding->spans[first], sharding->begin) == FLOW_BEYOND)
    first++;
  sharding->share.is_measuring = FALSE;
  sharding->share.landmark = (FlowLandmark){first, .rows = (gint64)sharding->spans[first].start};
  return flow_sharding_start(sharding);
}

static FlowRead measure_on(FlowSharding *sharding, guint *index, GError **error) {
  FlowShare *share = &sharding->share;
  Span *span = &sharding->spans[share->input];
  span->size = (guint64)share->rows_passed;
  share->rows_passed = 0;
  guint64 total = span->start + span->size;
  if (total > G_MAXINT64) {
    flow_fail(error, FLOW_ERROR_DATA, "The files claim more rows than can be counted, so one of them is damaged.");
    return FLOW_READ_FAILED;
  }
  *index = share->input + 1;
  if (*index < sharding->files->len)
    sharding->spans[*index].start = total;
  else
    *index = finish_measuring(sharding, total);
  return FLOW_READ_BUSY;
}

static guint restart(FlowSharding *sharding) {
  FlowShare *share = &sharding->share;
  sharding->resumed_input = share->input;
  sharding->resumed_offset = share->resumption;
  share->must_restart = FALSE;
  share->landmark = (FlowLandmark){0};
  return flow_sharding_start(sharding);
}

FlowRead flow_sharding_move_on(FlowSharding *sharding, guint *index, FlowBatch **batch, GError **error) {
  const FlowShare *share = &sharding->share;
  if (share->is_measuring)
    return measure_on(sharding, index, error);
  *index = share->must_restart ? restart(sharding) : share->input + 1;
  if (*index <= sharding->resumed_input ||
      (*index < sharding->files->len && sharding->spans[*index].start < sharding->end))
    return FLOW_READ_BUSY;
  *batch = sharding->has_given_batch ? NULL : g_steal_pointer(&sharding->empty);
  return *batch ? FLOW_READ_BATCH : FLOW_READ_END;
}

/* Formats that are cut by rows are taken to spread them evenly over their bytes. */
double flow_sharding_progress(const FlowSharding *sharding, guint64 position) {
  guint64 begin = flow_shard_begin(sharding->shard, sharding->bytes);
  guint64 end = flow_shard_end(sharding->shard, sharding->bytes);
  if (sharding->share.is_measuring || sharding->is_sizing || position <= begin)
    return 0;
  return position >= end ? 1 : (double)(position - begin) / (double)(end - begin);
}
