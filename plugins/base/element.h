/* What operators, decoders and encoders share: one sink pad, one source pad, and the handling of states, events and
 * errors. Most elements derive from one of those three.
 *
 * In every base class, a hook that returns FALSE with `error` set ends the stream with that one error on the bus, and
 * no EOS follows. FALSE with no error means that a push was refused or that the element is stopping. */
#pragma once

#include "plugins/base/caps.h"
#include "plugins/base/description.h"
#include "plugins/base/memory.h"
#include "plugins/base/messages.h"
#include "plugins/base/proposal.h"
#include "plugins/base/sender-news.h"
#include "plugins/base/settings.h"

G_BEGIN_DECLS

#define FLOW_TYPE_ELEMENT (flow_element_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowElement, flow_element, FLOW, ELEMENT, GstElement)

struct _FlowElementClass {
  GstElementClass parent_class;

  /* From NULL to READY. May be NULL. */
  void (*prepare)(FlowElement *element);
  /* From READY to PAUSED. */
  gboolean (*start)(FlowElement *element, GError **error);
  /* From PAUSED to READY, and after a `start` that failed. */
  void (*stop)(FlowElement *element);
  /* Forgets the stream so far, but not its caps: at a flush, and when another stream follows EOS. */
  gboolean (*reset)(FlowElement *element, GError **error);
  /* Caps that differ from the last. May be NULL. */
  gboolean (*set_caps)(FlowElement *element, GstCaps *caps, GError **error);
  /* Whether it could go on if caps of this schema came next (see proposal.h). It changes nothing. If it is NULL, rows
   * are taken to leave as they come. */
  gboolean (*try_schema)(FlowElement *element, FlowSchema *schema, GError **error);
  /* Sees each serialized event but a flush, before anything is done about it. May be NULL. */
  void (*observe)(FlowElement *element, GstEvent *event);
  /* News from an exchange, in place of its event. If it is NULL, FLOW_NEWS_OF_DISORDER is passed on. */
  gboolean (*hear)(FlowElement *element, const FlowSenderNews *news, GError **error);
  /* Takes the buffer. */
  gboolean (*chain)(FlowElement *element, GstBuffer *buffer, GError **error);
  /* Another stream starts with no EOS before it, as from concat. May be NULL. */
  gboolean (*next_stream)(FlowElement *element, GError **error);
  /* At EOS. */
  gboolean (*drain)(FlowElement *element, GError **error);
};

typedef gboolean (*FlowElementHook)(FlowElement *element, GError **error);

/* Runs a hook that no buffer or event has caused, unless the stream has ended or failed. Hold the stream lock. */
void flow_element_run(FlowElement *element, FlowElementHook hook);

GstPad *flow_element_get_sink_pad(FlowElement *element);
GstPad *flow_element_get_source_pad(FlowElement *element);
/* Whether long work should be given up, because of a flush or a change of state. */
gboolean flow_element_is_stopping(FlowElement *element);

/* Pushes caps, unless they are the present ones. */
gboolean flow_element_set_caps(FlowElement *element, GstCaps *caps, GError **error);
gboolean flow_element_set_schema(FlowElement *element, const FlowSchema *schema, GError **error);
/* Takes the buffer. */
gboolean flow_element_push(FlowElement *element, GstBuffer *buffer);
/* Takes the batch, and `model` (or NULL), whose timestamps it is given. A batch with no rows is dropped. */
gboolean flow_element_push_batch(FlowElement *element, FlowBatch *batch, GstBuffer *model);
void flow_element_pass_news(FlowElement *element, const FlowSenderNews *news);
/* Whether sinks downstream need output to preroll: none has gone out since the stream began or was paused. */
gboolean flow_element_is_awaited(FlowElement *element);
/* If so, pushes a gap, as is done anyway after a buffer. */
void flow_element_preroll(FlowElement *element, GstClockTime time);

G_END_DECLS
