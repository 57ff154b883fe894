/* The correlate primitive: weighted sums over a window of any size that slides over padded frames.
 *
 * Result (x, y) is the sum of weight (i, j) times value (x + i, y + j). Weights of zero are left out, so they hide a
 * NaN. The weights lie in *strands*, along which a GPU slides: lines of the window, or its columns if it is tall and
 * thin. Products are added in the order of the weights, in the values' type for FLOW_CORRELATION_RUN of them and then
 * in f64, so every device gives the same bits. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

enum {
  FLOW_CORRELATION_STEP = 8,    /* lengths are padded to a multiple of this */
  FLOW_CORRELATION_RUN = 256,   /* counting zeros */
  FLOW_CORRELATION_SLACK = 128, /* values that may be read after the last frame's */
};

struct FlowCorrelation {
  FlowType type; /* f32 or f64, of all three */
  FlowStorage *values, *weights;
  gint64 frames, width, height;  /* of the result */
  gboolean is_upright;           /* strands are columns */
  gint64 strands, strand_length; /* which is padded with zeros */
};

static inline gint64 flow_correlation_pad(gint64 length) {
  return (length + FLOW_CORRELATION_STEP - 1) / FLOW_CORRELATION_STEP * FLOW_CORRELATION_STEP;
}

/* The values in each line of a padded frame. */
static inline gint64 flow_correlation_pitch(const FlowCorrelation *of) {
  return of->is_upright ? of->width + of->strands - 1 : flow_correlation_pad(of->width) + of->strand_length;
}

static inline gint64 flow_correlation_lines(const FlowCorrelation *of) {
  return of->is_upright ? flow_correlation_pad(of->height) + of->strand_length : of->height + of->strands - 1;
}

G_END_DECLS
