/* The CPU's FlowWordSet. It finds a word with at most one miss of the cache, where a reducer's table takes two. */
#pragma once

#include "common/batch/counting.h"

G_BEGIN_DECLS

FlowWordSet *flow_cpu_set_new(FlowStream *stream);
gboolean flow_cpu_set_add(FlowWordSet *base, const FlowView *view, GError **error);
void flow_cpu_set_free(FlowWordSet *base);

G_END_DECLS
