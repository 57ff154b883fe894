/* The ranks whose rows an exchange has merged into a window's input. Each has a watermark of its own, and the window's
 * is the least of those that have not ended. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Starts as zeros, which stand for a stream that was not merged. So does one whose senders have all ended. */
typedef struct {
  guint count, n_ended;
  guint64 *marks;    /* G_MAXUINT64 for one that has ended */
  guint present;     /* whose rows are coming */
  gboolean is_mixed; /* its rows were merged once before, so their times promise nothing */
} FlowSenders;

/* Makes `rank`, one of `count`, the present one. */
void flow_senders_switch(FlowSenders *senders, guint rank, guint count, gboolean is_mixed);
/* Ends the present one. */
void flow_senders_end(FlowSenders *senders);
/* For when marks change their meaning. Those that have ended stay so. */
void flow_senders_forget_marks(FlowSenders *senders);
void flow_senders_clear(FlowSenders *senders);

static inline gboolean flow_senders_are_several(const FlowSenders *senders) {
  return senders && senders->n_ended < senders->count;
}

/* The most that the present one's rows can move the watermark to. */
guint64 flow_senders_ceiling(const FlowSenders *senders);
/* Notes that the present one has reached `mark`, and returns the watermark. With no senders, that is `mark`. */
guint64 flow_senders_reach(FlowSenders *senders, guint64 mark);

G_END_DECLS
