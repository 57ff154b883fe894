/* What an operator does to several streams of batches. It asks for the input that it needs next, so that its element
 * knows which of the others to hold back.
 *
 * Rows that are still needed stay in the feeds. So the element can replace a combiner whenever that has asked for
 * input, as it does at new caps and when an input comes or goes. A combiner is used by one thread at a time. */
#pragma once

#include "kernels/operators/joining/feed.h"

G_BEGIN_DECLS

typedef struct FlowCombiner FlowCombiner;

/* Starts as zeros, which mean that there is more to do. */
typedef struct {
  FlowBatch *output;    /* a new reference; it follows from the first feed's latest batch */
  FlowFeed *wanted;     /* nothing more can be done until this has another batch, or has ended */
  gboolean is_finished; /* no more output will follow */
} FlowStep;

typedef struct {
  /* Does a bounded amount of work. Every call gets the same stream, on whose device the feeds' batches are. */
  gboolean (*step)(FlowCombiner *combiner, FlowStream *stream, FlowStep *step, GError **error);
  /* Frees everything but `schema`. */
  void (*free)(FlowCombiner *combiner);
} FlowCombinerClass;

struct FlowCombiner {
  const FlowCombinerClass *methods;
  FlowSchema *schema; /* of the output */
};

static inline void flow_combiner_free(FlowCombiner *combiner) {
  g_clear_pointer(&combiner->schema, flow_schema_unref);
  combiner->methods->free(combiner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowCombiner, flow_combiner_free)

G_END_DECLS
