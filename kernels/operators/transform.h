/* What an operator does to one stream of batches with one schema. An element makes a transform when it receives caps,
 * and frees it at a flush or new caps. A transform is used by one thread at a time. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

typedef struct FlowTransform FlowTransform;

/* A `most_rows` for a transform that takes frames, and may store some of their columns. */
#define FLOW_MOST_FRAMED_ROWS (G_GINT64_CONSTANT(1) << 26)

/* Every call on a transform gets the same stream, which outlives it, and batches on that stream's device. Results are
 * appended to `output`, an array that owns its batches. */
typedef struct {
  gboolean (*process)(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                      GError **error);
  /* The stream has ended, perhaps with no batch: give out what is held. Nothing follows it. May be NULL. */
  gboolean (*drain)(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
  /* The input's columns change, and `successor` was made for the new ones. Returns TRUE if this transform can instead
   * go on with what it holds, and give the successor's columns; that can then only be freed. If it is NULL,
   * any change starts the operator again. */
  gboolean (*carry_on)(FlowTransform *transform, FlowTransform *successor);
  /* Frees everything but `schema`. */
  void (*free)(FlowTransform *transform);
  /* It has been drained, and `successor`, which has the same methods and other expressions, goes on with the stream:
   * gives that its place in the stream. May be NULL. */
  void (*hand_over)(const FlowTransform *transform, FlowTransform *successor);
} FlowTransformClass;

/* Work of a transform that takes no batch. */
typedef gboolean (*FlowTransformStep)(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
/* Work that takes one, as `process` does. */
typedef gboolean (*FlowTransformFeed)(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                                      GError **error);

struct FlowTransform {
  const FlowTransformClass *methods;
  FlowSchema *schema; /* of the output */
  gint64 most_rows;   /* if not 0, longer batches reach it in pieces, since it needs memory for each row */
  /* For one whose output may be too long to hold at once. It follows every other step, again and again until it gives
   * nothing, and what it gives is passed on in between. May be NULL. */
  FlowTransformStep give_more;

  /* Its input is framed, and it gets only batches of one or more whole frames, with no predicate, whose views start at
   * 0. A batch passes `most_rows` only if it is one frame. */
  gboolean takes_frames;
  /* No batch leaves anything behind, so another transform can take its place at new caps. */
  gboolean holds_nothing;
};

static inline void flow_transform_free(FlowTransform *transform) {
  g_clear_pointer(&transform->schema, flow_schema_unref);
  transform->methods->free(transform);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowTransform, flow_transform_free)

G_END_DECLS
