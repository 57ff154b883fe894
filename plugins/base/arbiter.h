/* Lets the threads of a junction's inputs take turns at its confluence, and brings their flushes and seeks into one
 * order. Any thread may call it. */
#pragma once

#include "plugins/base/confluence.h"

G_BEGIN_DECLS

typedef struct {
  /* Never held while anything is pushed. It guards all but the confluence. */
  GMutex lock;
  GCond changed;
  GPtrArray *inputs; /* of FlowTributary, in order */
  gboolean inputs_have_changed;
  gboolean is_running;
  gboolean is_busy; /* a thread has the turn */
  guint n_seeks;    /* that are on their way upstream */
  gboolean is_flushing_downstream;
  GstEvent *flush_stop; /* held until the last input has been flushed */

  FlowConfluence confluence;
} FlowArbiter;

/* For one that is all zeros. Adds the element's source pad. */
void flow_arbiter_init(FlowArbiter *self, FlowJunction *junction);
void flow_arbiter_clear(FlowArbiter *self);
/* While it is not running, no thread waits or gets a turn. */
void flow_arbiter_set_running(FlowArbiter *self, gboolean is_running);
/* Waits for the last turn to end, and stops the confluence. */
void flow_arbiter_stop(FlowArbiter *self);

/* A pad for the caller to add to the element. A `number` below 0 stands for the one after the last. NULL if it is
 * taken. */
FlowTributary *flow_arbiter_add_input(FlowArbiter *self, GstPadTemplate *template, gint64 number);
/* Also removes it from the element. */
void flow_arbiter_remove_input(FlowArbiter *self, FlowTributary *input);
/* A new array of references, in order. */
GPtrArray *flow_arbiter_get_inputs(FlowArbiter *self);

/* Takes a buffer or a serialized event. */
GstFlowReturn flow_arbiter_receive(FlowArbiter *self, FlowTributary *input, GstMiniObject *item);
/* These three borrow the event. */
void flow_arbiter_start_flush(FlowArbiter *self, FlowTributary *input, GstEvent *event);
void flow_arbiter_stop_flush(FlowArbiter *self, FlowTributary *input, GstEvent *event);
gboolean flow_arbiter_seek(FlowArbiter *self, GstEvent *event);
/* Whether the junction, and what follows it, could go on if the input had this schema. */
gboolean flow_arbiter_try_schema(FlowArbiter *self, FlowTributary *input, FlowSchema *schema, GError **error);

G_END_DECLS
