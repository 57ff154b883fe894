/* The work of a junction: feeding its combiner from the inputs' backlogs, and pushing what comes out. It knows nothing
 * of locks, and belongs to the thread whose turn it is. */
#pragma once

#include "plugins/base/junction.h"
#include "plugins/base/outlet.h"
#include "plugins/base/placement.h"

G_BEGIN_DECLS

typedef struct {
  FlowJunction *junction;
  gint is_interrupted; /* atomic: a flush, a seek or a change of state wants the turn given up */
  FlowOutlet outlet;
  FlowPlacement placement;
  GPtrArray *inputs;  /* of FlowTributary, in order */
  FlowBudget *budget; /* for the feeds; its limit is also that of each backlog */
  FlowCombiner *combiner;
  FlowStream *stream;
  GstBuffer *model;      /* the first input's latest buffer */
  FlowTributary *wanted; /* nothing can be done until this input has more */
  gboolean is_finished;  /* EOS has been pushed */
  gboolean has_lost_end; /* and a flush of another input than the first has taken it back */
} FlowConfluence;

/* Adds the element's source pad. */
void flow_confluence_init(FlowConfluence *self, FlowJunction *junction);
gboolean flow_confluence_start(FlowConfluence *self, GError **error);
void flow_confluence_stop(FlowConfluence *self);
/* Takes the array. */
void flow_confluence_set_inputs(FlowConfluence *self, GPtrArray *inputs);

/* Does all that can be done. A failure is posted, and left in the outlet. */
void flow_confluence_advance(FlowConfluence *self);
void flow_confluence_flush(FlowConfluence *self, FlowTributary *input);
/* Whether it could go on if the input had this schema. `*output` is then its own, or NULL if that is not known yet. */
gboolean flow_confluence_try_schema(FlowConfluence *self, FlowTributary *input, FlowSchema *schema, FlowSchema **output,
                                    GError **error);

/* Whether the inputs after the first are tables. From any thread. */
gboolean flow_confluence_keeps_tables(const FlowConfluence *self);
/* What the input's chain function should return. */
GstFlowReturn flow_confluence_get_flow(const FlowConfluence *self, const FlowTributary *input);

static inline gboolean flow_confluence_is_leader(const FlowConfluence *self, const FlowTributary *input) {
  return self->inputs->len > 0 && input == self->inputs->pdata[0];
}

static inline gboolean flow_confluence_is_halted(const FlowConfluence *self) {
  return self->outlet.has_failed || self->outlet.flow == GST_FLOW_FLUSHING;
}

G_END_DECLS
