/* Ranks for the strings of a growing dictionary: u64s that sort as the strings do, and are neither 0 nor all ones.
 * There are gaps between them, so that a new string seldom changes the ranks of the others, which records hold. */
#pragma once

#include "common/batch/dictionary.h"

G_BEGIN_DECLS

typedef struct FlowRanks FlowRanks;

FlowRanks *flow_ranks_new(void);
void flow_ranks_free(FlowRanks *ranks);
/* Host memory in use. */
gsize flow_ranks_bytes(const FlowRanks *ranks);
guint64 flow_ranks_get(const FlowRanks *ranks, guint32 code);

/* Ranks the strings that have been added, or none if some find no room. They all do after flow_ranks_spread(). */
gboolean flow_ranks_extend(FlowRanks *ranks, const FlowDictionary *strings);
/* Gives every string a new rank, with equal gaps. */
void flow_ranks_spread(FlowRanks *ranks);
/* The dictionary has been replaced by some of its strings. `codes` has, for each old code and one more, the number of
 * those before it that are left. They keep their ranks. */
void flow_ranks_prune(FlowRanks *ranks, const guint32 *codes);

/* A new reference to a list of the ranks as they are now, of which there is at least one. */
GArray *flow_ranks_list(FlowRanks *ranks);
/* The code of a rank that is in the list. */
guint32 flow_ranks_find(const GArray *list, guint64 rank);

G_END_DECLS
