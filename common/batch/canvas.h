/* The paint primitive: it stores a view's roots as the pixels of one frame, or as samples, in someone else's memory. */
#pragma once

#include "common/batch/lending.h"

G_BEGIN_DECLS

/* Where one root goes. Its value for (x, y) is at `offset + y * pitch + x * stride`, which is aligned to its type. */
typedef struct {
  gint64 offset, stride, pitch;
  /* Each is 0, or 1 if two rows share a place, which then gets their mean, rounded up at a half. Such a root is a u8 or
   * a u16, and is halved down only if it is halved across. */
  guint halves_across, halves_down;
  guint shift; /* to the left, of that mean */
} FlowStroke;

/* The view has no predicate. Its rows are one frame, and it starts at a multiple of their number. */
struct FlowCanvas {
  gint width, height;        /* both 0 for samples, which are one line of any length */
  const FlowStroke *strokes; /* for each root after the predicate */
  gboolean has_gaps;         /* bytes that no stroke writes. In host memory they keep their value or become 0 */
  FlowForeignMemory memory;  /* of the host, or of the stream's own context */
  gboolean is_interlaced;    /* lines 0 and 2 share a place, and 1 and 3 the next. The height is a multiple of 4 */
};

G_END_DECLS
