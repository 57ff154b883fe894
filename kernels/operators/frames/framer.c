#include "kernels/operators/frames/framer.h"

#include "common/batch/keeping.h"
#include "common/batch/workspace.h"
#include "common/types/error.h"
#include "kernels/operators/joining/concatenate.h"

void flow_framer_add(FlowFramer *framer, FlowBatch *batch) {
  flow_feed_append(&framer->waiting, flow_batch_ref(batch));
}

static FlowBatch *start_at_zero(FlowBatch *batch, FlowStream *stream) {
  if (batch->view.start == 0)
    return flow_batch_ref(batch);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *roots = flow_work_import_keeping_axes(work, &batch->view);
  return flow_work_batch(work, batch->schema, batch->view.rows, roots, batch->dictionaries);
}

static FlowBatch *take_whole_frames(FlowFramer *framer, FlowBatch *piece, gint64 frame_rows, FlowStream *stream) {
  gint64 rest = piece->view.rows % frame_rows;
  if (rest == 0)
    return start_at_zero(piece, stream);
  flow_feed_prepend(&framer->waiting, flow_batch_slice(piece, piece->view.rows - rest, rest));
  g_autoptr(FlowBatch) frames = flow_batch_slice(piece, 0, piece->view.rows - rest);
  return start_at_zero(frames, stream);
}

gboolean flow_framer_take(FlowFramer *framer, gint64 frame_rows, gint64 most_rows, FlowStream *stream,
                          FlowBatch **frames, GError **error) {
  FlowFeed *part = &framer->part;
  for (*frames = NULL; framer->waiting.rows > 0;) {
    gint64 wanted = part->rows > 0 ? frame_rows - part->rows : MAX(most_rows / frame_rows, 1) * frame_rows;
    g_autoptr(FlowBatch) piece = flow_feed_take_counted(&framer->waiting, wanted, stream, error);
    if (!piece)
      return FALSE;
    if (piece->view.rows >= frame_rows) {
      *frames = take_whole_frames(framer, piece, frame_rows, stream);
      return TRUE;
    }
    gboolean is_last = part->rows + piece->view.rows == frame_rows;
    g_autoptr(FlowBatch) kept =
        is_last || piece->view.rows == 0 ? flow_batch_ref(piece) : flow_batch_detach(piece, stream, error);
    if (!kept)
      return FALSE;
    flow_feed_append(part, flow_batch_keep(kept));
    if (is_last) {
      part->schema = piece->schema;
      *frames = flow_feed_concatenate(part, stream, error);
      return *frames != NULL;
    }
  }
  return TRUE;
}

gboolean flow_framer_finish(const FlowFramer *framer, gint64 frame_rows, GError **error) {
  return framer->part.rows == 0 ||
         flow_fail(error, FLOW_ERROR_DATA,
                   "The stream ended, or its columns changed, after %" G_GINT64_FORMAT " of the %" G_GINT64_FORMAT
                   " rows of a frame. The number of rows must be a multiple of width times height.",
                   framer->part.rows, frame_rows);
}

void flow_framer_clear(FlowFramer *framer) {
  flow_feed_clear(&framer->waiting);
  flow_feed_clear(&framer->part);
}
