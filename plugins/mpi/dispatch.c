#include "plugins/mpi/dispatch.h"

#include "common/batch/store.h"
#include "common/types/job.h"
#include "kernels/cpu/processor.h"
#include "kernels/operators/exchange/cargo.h"
#include "plugins/base/caps.h"
#include "plugins/base/cutter.h"
#include "plugins/mpi/world.h"

#include <string.h>

/* A piece is computed while earlier ones are on their way. */
#define PIECE_BYTES (FLOW_CHANNEL_BYTES / 4)
/* So that the several passes over a piece find it in the cache. */
#define PIECE_BYTES_A_THREAD ((gsize)1 << 20)
/* Below this, a copy to the host costs no more than one to a block. */
#define LEAST_DIRECT_BYTES ((gsize)1 << 16)

static FlowAddressing addressing_of(const FlowDispatch *dispatch) {
  return flow_channel_settings(dispatch->channel)->to;
}

static gsize bytes_of_row(const FlowSchema *schema) {
  gsize bytes = sizeof(gint64); /* row() */
  for (guint i = 0; i < schema->n_fields; i++)
    bytes += flow_type_size(schema->fields[i].type);
  return bytes;
}

static FlowLetter *new_letter(const FlowDispatch *dispatch, FlowLetterKind kind, guint rank, const FlowBatch *batch) {
  return flow_letter_new((FlowLabel){kind, dispatch->is_mixed, batch && !batch->device->is_host}, rank);
}

/* Caps */

static void send_columns(FlowDispatch *dispatch) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(dispatch->schema);
  char *text = gst_caps_to_string(caps);
  g_autoptr(GBytes) head = g_bytes_new_take(text, strlen(text) + 1);
  for (guint rank = 0; rank < flow_job()->size; rank++) {
    if (!flow_channel_is_wanted_by(dispatch->channel, rank))
      continue;
    FlowLetter *letter = new_letter(dispatch, FLOW_LETTER_COLUMNS, rank, NULL);
    letter->parcel.head = g_bytes_ref(head);
    flow_channel_send(dispatch->channel, letter);
  }
  flow_dispatch_gap(dispatch);
}

static FlowSchema *remove_framing(const FlowSchema *input) {
  FlowSchema *schema = flow_schema_new_unframed(input);
  for (guint i = 0; i < input->n_fields; i++)
    flow_schema_append(schema, input->fields[i].name, input->fields[i].type);
  return schema;
}

gboolean flow_dispatch_set_caps(FlowDispatch *dispatch, GstCaps *caps, GError **error) {
  if (!flow_inlet_set_caps(&dispatch->inlet, caps, error))
    return FALSE;
  FlowSchema *input = dispatch->inlet.schema;
  g_clear_pointer(&dispatch->router, flow_router_free);
  g_clear_pointer(&dispatch->schema, flow_schema_unref);
  dispatch->schema = addressing_of(dispatch) == FLOW_TO_SELF ? flow_schema_ref(input) : remove_framing(input);
  if (addressing_of(dispatch) == FLOW_TO_KEY) {
    dispatch->router = flow_router_new(dispatch->schema, dispatch->by, flow_job()->size, error);
    if (!dispatch->router)
      return FALSE;
  }
  send_columns(dispatch);
  return TRUE;
}

void flow_dispatch_gap(FlowDispatch *dispatch) {
  if (!dispatch->has_begun)
    flow_channel_send(dispatch->channel, new_letter(dispatch, FLOW_LETTER_GAP, flow_job()->rank, NULL));
  dispatch->has_begun = TRUE;
}

/* Rows */

/* Takes the batch. */
static gboolean keep(FlowDispatch *dispatch, FlowLetterKind kind, FlowBatch *batch, gsize cost) {
  FlowLetter *letter = new_letter(dispatch, kind, flow_job()->rank, batch);
  letter->batch = batch;
  for (guint i = 0; i < batch->schema->n_fields; i++)
    cost += batch->dictionaries[i] ? flow_dictionary_bytes(batch->dictionaries[i]) : 0;
  /* A dictionary may be shared with other batches, so a few may always wait. */
  letter->cost += MIN(cost, PIECE_BYTES);
  return flow_channel_send(dispatch->channel, letter);
}

static gboolean pack(FlowDispatch *dispatch, FlowParcel *parcel, const FlowBatch *cargo, FlowStream *stream,
                     GError **error) {
  gsize least_direct = flow_world_is_cuda_aware() ? LEAST_DIRECT_BYTES : G_MAXSIZE;
  if (!flow_parcel_pack(parcel, cargo, dispatch->schema->n_fields, least_direct, stream, error))
    return FALSE;
  if (!parcel->body->device)
    return TRUE;
  g_autoptr(FlowStorage) pooled = parcel->body;
  parcel->body = flow_depot_export(flow_channel_settings(dispatch->channel)->depot, pooled, stream, error);
  return parcel->body != NULL;
}

/* To each of the ranks, which share one parcel. */
static gboolean send_cargo(FlowDispatch *dispatch, FlowLetterKind kind, const FlowBatch *cargo, const GArray *ranks,
                           FlowStream *stream, GError **error) {
  g_auto(FlowParcel) parcel = {0};
  gsize bytes = (gsize)cargo->view.rows * bytes_of_row(dispatch->schema);
  for (guint i = 0; i < ranks->len; i++) {
    guint rank = g_array_index(ranks, guint, i);
    if (rank == flow_job()->rank) {
      if (!keep(dispatch, kind, flow_cargo_unload(cargo, dispatch->schema, stream), bytes / ranks->len))
        return FALSE;
      continue;
    }
    if (!parcel.body && !pack(dispatch, &parcel, cargo, stream, error))
      return FALSE;
    FlowLetter *letter = new_letter(dispatch, kind, rank, cargo);
    letter->parcel = (FlowParcel){g_bytes_ref(parcel.head), flow_storage_ref(parcel.body)};
    letter->cost += g_bytes_get_size(parcel.head) + parcel.body->size / ranks->len;
    if (!flow_channel_send(dispatch->channel, letter))
      return FALSE;
  }
  return TRUE;
}

/* Each rank begins with the next, so that all do not send to one at once. */
static GArray *list_receivers(FlowDispatch *dispatch) {
  GArray *ranks = g_array_new(FALSE, FALSE, sizeof(guint));
  const FlowJob *job = flow_job();
  for (guint step = 1; step <= job->size; step++) {
    guint rank = (job->rank + step) % job->size;
    if (flow_channel_is_wanted_by(dispatch->channel, rank))
      g_array_append_val(ranks, rank);
  }
  return ranks;
}

static gboolean send_whole(FlowDispatch *dispatch, FlowBatch *piece, const GArray *ranks, FlowStream *stream,
                           GError **error) {
  g_autoptr(FlowBatch) cargo = flow_cargo_new(piece, stream, error);
  return cargo && (cargo->view.rows == 0 || send_cargo(dispatch, FLOW_LETTER_ROWS, cargo, ranks, stream, error));
}

/* A rank that gets none of the rows is sent the last for its time, or its windows would wait for this rank for ever. */
static gboolean send_pace(FlowDispatch *dispatch, const FlowBatch *rows, const GArray *ranks, FlowStream *stream,
                          GError **error) {
  g_autoptr(FlowBatch) last = flow_batch_slice(rows, rows->view.rows - 1, 1);
  g_autoptr(FlowBatch) cargo = flow_cargo_new(last, stream, error);
  return cargo && send_cargo(dispatch, FLOW_LETTER_PACE, cargo, ranks, stream, error);
}

static gboolean send_by_key(FlowDispatch *dispatch, FlowBatch *piece, const GArray *ranks, FlowStream *stream,
                            GError **error) {
  g_autoptr(FlowBatch) rows = flow_batch_apply_predicate(piece, stream, error);
  if (!rows || rows->view.rows == 0)
    return rows != NULL;
  g_autofree gint64 *bounds = g_new(gint64, (gsize)flow_job()->size + 1);
  g_autoptr(FlowBatch) cargo = flow_router_deal(dispatch->router, rows, stream, bounds, error);
  if (!cargo)
    return FALSE;
  g_autoptr(GArray) passed_over = g_array_new(FALSE, FALSE, sizeof(guint));
  g_autoptr(GArray) one = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(guint)), 1);
  for (guint i = 0; i < ranks->len; i++) {
    guint rank = g_array_index(one, guint, 0) = g_array_index(ranks, guint, i);
    g_autoptr(FlowBatch) share = flow_batch_slice(cargo, bounds[rank], bounds[rank + 1] - bounds[rank]);
    if (share->view.rows == 0)
      g_array_append_val(passed_over, rank);
    else if (!send_cargo(dispatch, FLOW_LETTER_ROWS, share, one, stream, error))
      return FALSE;
  }
  return passed_over->len == 0 || send_pace(dispatch, rows, passed_over, stream, error);
}

static FlowBatch *with_schema(const FlowBatch *batch, FlowSchema *schema) {
  FlowView view;
  flow_view_copy(&view, &batch->view);
  FlowBatch *copy = flow_batch_new_like(batch, batch->device, &view);
  flow_schema_unref(copy->schema);
  copy->schema = flow_schema_ref(schema);
  return copy;
}

static gint64 choose_piece_rows(const FlowBatch *batch) {
  gsize bytes =
      batch->device->is_host ? MIN(PIECE_BYTES_A_THREAD * flow_processor()->threads, PIECE_BYTES) : PIECE_BYTES;
  return (gint64)MAX(bytes / bytes_of_row(batch->schema), 1);
}

gboolean flow_dispatch_buffer(FlowDispatch *dispatch, GstBuffer *buffer, GError **error) {
  const FlowBatch *input = flow_inlet_get_batch(&dispatch->inlet, buffer, error);
  if (!input || input->view.rows == 0)
    return input != NULL;
  g_autoptr(FlowBatch) batch = with_schema(input, dispatch->schema);
  flow_depot_note_input(flow_channel_settings(dispatch->channel)->depot, batch->device);
  const FlowJob *job = flow_job();
  FlowAddressing to = addressing_of(dispatch);
  /* What stays on this rank stays deferred. It may stand for any amount of work, so few such batches wait. */
  if (job->size == 1 || to == FLOW_TO_SELF || (to == FLOW_TO_ROOT && job->rank == 0))
    return !flow_channel_is_wanted(dispatch->channel) ||
           keep(dispatch, FLOW_LETTER_ROWS, g_steal_pointer(&batch), PIECE_BYTES);

  FlowStream *stream = flow_placement_get_stream(&dispatch->placement, batch->device, error);
  FlowCutter cutter = {batch, choose_piece_rows(batch), 0};
  while (stream && !flow_channel_is_closed(dispatch->channel)) {
    g_autoptr(GArray) ranks = list_receivers(dispatch);
    g_autoptr(FlowBatch) piece = ranks->len > 0 ? flow_cutter_next(&cutter) : NULL;
    if (!piece)
      return TRUE;
    if (!(dispatch->router ? send_by_key : send_whole)(dispatch, piece, ranks, stream, error))
      return FALSE;
  }
  return FALSE;
}

void flow_dispatch_end(FlowDispatch *dispatch) {
  flow_dispatch_gap(dispatch);
  for (guint rank = 0; rank < flow_job()->size; rank++)
    flow_channel_send(dispatch->channel, new_letter(dispatch, FLOW_LETTER_END, rank, NULL));
}

void flow_dispatch_restart(FlowDispatch *dispatch, FlowChannel *channel) {
  dispatch->channel = channel;
  dispatch->is_mixed = dispatch->has_begun = FALSE;
  if (dispatch->schema)
    send_columns(dispatch);
}

void flow_dispatch_reset(FlowDispatch *dispatch) {
  g_clear_pointer(&dispatch->router, flow_router_free);
  g_clear_pointer(&dispatch->schema, flow_schema_unref);
  flow_inlet_reset(&dispatch->inlet);
  flow_placement_reset(&dispatch->placement);
  dispatch->channel = NULL;
}
