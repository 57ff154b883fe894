#include "plugins/base/relay.h"

#include "common/types/error.h"
#include "common/types/stack.h"

gboolean flow_check_chain_length(GError **error) {
  return !flow_stack_is_low() || flow_fail(error, FLOW_ERROR_STACK,
                                           "The chain of elements up to this one is too long for one thread's stack. "
                                           "Put a queue after every 100 or so.");
}

typedef struct {
  GstPad *pad;
  GstObject *parent;
  GstEvent *event; /* or else */
  GstQuery *query;
  gboolean result;
} Call;

static gpointer make_call(gpointer data) {
  Call *call = data;
  GstPad *pad = call->pad;
  call->result = call->event ? ((GstPadEventFunction)pad->eventdata)(pad, call->parent, g_steal_pointer(&call->event))
                             : ((GstPadQueryFunction)pad->querydata)(pad, call->parent, call->query);
  return NULL;
}

/* Not inlined, so that the callers need no frames of their own. */
G_GNUC_NO_INLINE static gboolean relay(GstPad *pad, GstObject *parent, GstEvent *event, GstQuery *query) {
  Call call = {pad, parent, event, query, FALSE};
  GThread *thread = g_thread_try_new("flow-relay", make_call, &call, NULL);
  if (thread)
    g_thread_join(thread);
  gst_clear_event(&call.event);
  return call.result;
}

static gboolean handle_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  gboolean passes_queues = !GST_EVENT_IS_SERIALIZED(event) || GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP;
  return passes_queues && flow_stack_is_low() ? relay(pad, parent, event, NULL)
                                              : ((GstPadEventFunction)pad->eventdata)(pad, parent, event);
}

static gboolean handle_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  return flow_stack_is_low() ? relay(pad, parent, NULL, query)
                             : ((GstPadQueryFunction)pad->querydata)(pad, parent, query);
}

GstPadEventFunction flow_pad_set_event_handler(GstPad *pad, GstPadEventFunction handler) {
  GstPadEventFunction before = (GstPadEventFunction)pad->eventdata;
  gst_pad_set_event_function_full(pad, handle_event, (gpointer)handler, NULL);
  return before;
}

void flow_pad_set_query_handler(GstPad *pad, GstPadQueryFunction handler) {
  gst_pad_set_query_function_full(pad, handle_query, (gpointer)handler, NULL);
}
