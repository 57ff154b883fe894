/* Aggregates over tumbling, sliding or session windows, given out as the windows close. */
#pragma once

#include "kernels/operators/transform.h"
#include "kernels/operators/windows/grid.h"
#include "kernels/operators/windows/senders.h"

G_BEGIN_DECLS

/* Some rows that are in no window, because theirs had closed or they have no usable time. */
typedef struct {
  FlowBatch *batch; /* borrowed; its schema is flow_window_late_schema() */
  gint64 count;     /* at least 1 */
  gint64 first_row; /* the row() of the first */
} FlowLateRows;

typedef struct {
  const char *expr, *by, *time;
  FlowLengths lengths;
  gboolean runs, broadcasts;
  /* Called while a batch is processed. Returning FALSE, with or without an error, makes that fail likewise. */
  gboolean (*take_late)(gpointer data, const FlowLateRows *late, GError **error);
  gpointer data;
  FlowSenders *senders; /* which outlast the transform */
} FlowWindowSettings;

/* Checks what can be known without the input. */
gboolean flow_window_check(const FlowWindowSettings *settings, GError **error);
/* The settings have passed that check. */
FlowTransform *flow_window_new(FlowSchema *input, const FlowWindowSettings *settings, FlowParameters *parameters,
                               GError **error);
/* A new schema: the input's, with no framing. */
FlowSchema *flow_window_late_schema(const FlowSchema *input);
/* A FlowTransformStep that closes every window that has rows. The stream may go on. */
gboolean flow_window_close_all(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
/* A FlowTransformStep that closes the windows that waited only for a sender which has now ended. */
gboolean flow_window_follow_senders(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
/* As `process`, for rows that move their sender's watermark but enter no window. */
gboolean flow_window_keep_pace(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                               GError **error);

G_END_DECLS
