/* What an application has set on a running operator, and the streaming thread has not dealt with yet. An edit is the
 * live settings of one call to g_object_set(). The caller of each function holds one lock. */
#pragma once

#include "plugins/base/setup.h"

G_BEGIN_DECLS

typedef struct {
  GHashTable *texts;   /* from a property's static name to its text, or to NULL */
  GPtrArray *assigned; /* the names of the parameters in its `params` */
  GThread *author;
  GThread *witness;     /* see flow_edits_close() */
  gboolean is_closed;   /* its call has ended */
  gboolean is_replaced; /* a later one sets all that it does */
  gboolean is_taken;    /* the streaming thread reads it, without the lock */
} FlowEdit;

/* Adds a setting to this thread's edit. FALSE if too many edits wait, of which no later one replaces any. */
gboolean flow_edits_add(GQueue *edits, const char *name, const char *text);
/* For when the object dispatches its notifications, which it does once no thread is setting anything. Closes this
 * thread's edits. Another's may have begun since, so they are closed only when this thread comes a second time:
 * TRUE asks for one more notification. */
gboolean flow_edits_close(GQueue *edits);
/* The closed edits, in order, which stay in the queue. With `fixed`, only those before the first that would replace one
 * of its expressions. */
GPtrArray *flow_edits_take(GQueue *edits, const FlowSetup *fixed);
void flow_edits_give_back(const GPtrArray *taken);
void flow_edits_remove(GQueue *edits, const GPtrArray *taken);
gboolean flow_edits_have_closed(const GQueue *edits);
/* The text that the property was last given, if any edit has one. */
gboolean flow_edits_find_last(const GQueue *edits, const char *name, const char **text);
/* Takes the property out of every edit. */
void flow_edits_forget(GQueue *edits, const char *name);
void flow_edits_clear(GQueue *edits);

G_END_DECLS
