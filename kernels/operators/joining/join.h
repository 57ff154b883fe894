/* Each row of a stream with its matches in a table, in the stream's order and then the table's. row() is the stream's.
 *
 * Where a row can have only one match the join is deferred: it is a search and some reads in the kernel of whatever
 * needs the values. Otherwise the matches are counted first, and the rows that they make are deferred. */
#pragma once

#include "kernels/operators/joining/combiner.h"

G_BEGIN_DECLS

typedef enum { FLOW_JOIN_INNER, FLOW_JOIN_LEFT, FLOW_JOIN_CROSS } FlowJoinKind;

typedef struct {
  FlowJoinKind kind;
  const char *on, *asof; /* NULL for a cross join; any other needs at least one */
  gboolean is_ordered;   /* both inputs are in the order of `asof`, so the table is read only as far as it is needed */
} FlowJoinSettings;

/* The feeds outlast the combiner. */
FlowCombiner *flow_join_new(FlowFeed *stream, FlowFeed *table, const FlowJoinSettings *settings, GError **error);

G_END_DECLS
