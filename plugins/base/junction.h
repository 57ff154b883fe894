/* The base class of elements that turn several streams of batches into one through a FlowCombiner. It owns `device` and
 * `max-bytes`, the sink pads, and the handling of states, events and errors.
 *
 * It has no thread. Those of the inputs take turns, and each does all that its buffer has made possible. An input that
 * runs ahead is held back after a few buffers, unless it meets the one that is awaited elsewhere too: a tee might then
 * never feed that one. The first input leads: the output has its events, timestamps and metas. */
#pragma once

#include "kernels/operators/joining/combiner.h"
#include "plugins/base/element.h"
#include "plugins/base/tributary.h"

G_BEGIN_DECLS

#define FLOW_TYPE_JUNCTION (flow_junction_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowJunction, flow_junction, FLOW, JUNCTION, GstElement)

struct _FlowJunctionClass {
  GstElementClass parent_class;

  /* Checks what can be checked in the settings without a schema. A failure fails the change of state. */
  gboolean (*check)(FlowJunction *self, GError **error);
  /* Called once every input's feed has a schema, and again whenever the inputs change or one starts anew. */
  FlowCombiner *(*create)(FlowJunction *self, FlowTributary *const *inputs, guint n_inputs, GError **error);
  /* Whether the inputs after the first are tables, which are read whole and outlast a seek or the end of the first
   * input's stream. May be NULL. */
  gboolean (*keeps_tables)(FlowJunction *self);
};

/* Adds a template of sink pads. With `%u` in the name they are request pads; else they are in the order of these calls.
 */
void flow_junction_class_add_input(FlowJunctionClass *klass, const char *name);

G_END_DECLS
