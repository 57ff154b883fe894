/* What median, quantile and count_distinct remember of the rows, since no fold can stand for it: each argument's
 * values, or only the distinct ones.
 *
 * The operator gives each row some *tags*, from which it can later tell the row's groups. When groups end, their values
 * are taken out and turned into one word for each statistic, which follow the words of the group's record. */
#pragma once

#include "kernels/operators/aggregation.h"

G_BEGIN_DECLS

typedef struct FlowSamples FlowSamples;

/* NULL if the aggregation, which is sealed and outlives them, has no statistics. */
FlowSamples *flow_samples_new(const FlowAggregation *aggregation, guint n_tags);
void flow_samples_free(FlowSamples *samples);

/* Takes in the rows where `kept` holds. Tags are u32s or u64s. */
void flow_samples_add(FlowSamples *samples, FlowWorkspace *work, gint64 rows, FlowRef kept, const FlowRef *tags,
                      const FlowLiftedRow *row);

/* What becomes of a value. */
typedef struct {
  FlowRef is_due;    /* it is in some of the groups that end: */
  FlowBounds groups; /* these, or only the first unless they overlap */
  FlowRef stays;     /* it is in one that goes on */
} FlowMembership;

typedef struct {
  gint64 count; /* at least 1 */
  /* Gets the tags as u64s. If it is NULL all groups end, and a value's one tag, if it has any, is its group. */
  FlowMembership (*place)(gpointer data, FlowWorkspace *work, const FlowRef *tags);
  gpointer data;
  gboolean overlap;
  gboolean have_several_tags; /* values of one group may differ in their tags */
} FlowEndedGroups;

/* Gives the first `n_words` arrays of the groups' `records`, then an array of u64s for each statistic. */
FlowArrays *flow_samples_complete(FlowSamples *samples, FlowWorkspace *outer, const FlowArrays *records, guint n_words,
                                  const FlowEndedGroups *ended);

/* For an operator that keeps some values elsewhere for a time. Samples are numbered from 0. */
guint flow_samples_count(const FlowSamples *samples);
gboolean flow_samples_are_distinct(const FlowSamples *samples, guint index);
/* Just after groups have ended: how many values are left. */
gint64 flow_samples_count_values(const FlowSamples *samples, guint index);
/* Removes those, of which there are some. Gives arrays of u64s: the values, then their tags. */
FlowArrays *flow_samples_take_out(FlowSamples *samples, FlowWorkspace *work, guint index);
void flow_samples_put_back(FlowSamples *samples, FlowWorkspace *work, guint index, gint64 rows, FlowRef value,
                           const FlowRef *tags);

/* For a keeper: the strings of a statistic, if the word is past those of the record. Returns whether it is. */
gboolean flow_samples_list_values(FlowSamples *samples, FlowWorkspace *work, guint word, GArray *held);
/* For a keeper: a tag, which is a u64. */
void flow_samples_list_tag(FlowSamples *samples, FlowWorkspace *work, guint tag, GArray *held);

G_END_DECLS
