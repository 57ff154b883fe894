/* The table of a join, sorted by its keys and time, in which a row's matches are found by nodes of a graph.
 *
 * Each word of the key takes a binary search among the rows that the words before it have left. If the values of the
 * first lie close together, as ids and the codes of strings do, it is an address instead. */
#pragma once

#include "kernels/operators/joining/feed.h"
#include "kernels/operators/joining/join-keys.h"

G_BEGIN_DECLS

typedef struct {
  FlowBatch *rows;    /* those that can match; equal keys are in the order in which they came */
  gboolean is_unique; /* no row of the stream can have two matches */

  /* The rest is private. */
  guint n_words;
  gboolean has_time;
  FlowArrays *words;
  FlowArrays *starts; /* or NULL: for each first word from `least` on, the first row that is not below it */
  guint64 least;
} FlowJoinTable;

/* Takes in all the feed's rows, and leaves `rows` there in their place. With a time, it drops the rows that no time
 * whose word is `horizon` or more can match. */
FlowJoinTable *flow_join_table_new(FlowFeed *feed, FlowJoinKeys *keys, guint64 horizon, FlowStream *stream,
                                   GError **error);
void flow_join_table_free(FlowJoinTable *table);

typedef struct {
  FlowRef is_found;
  FlowRef first, count; /* i64s: the matches among `rows`, if any is found */
} FlowMatches;

/* The nodes read no row index of their own. */
FlowMatches flow_join_table_search(const FlowJoinTable *table, FlowWorkspace *work, const FlowKeyed *keyed);

G_END_DECLS
