#include "kernels/operators/windows/senders.h"

void flow_senders_switch(FlowSenders *senders, guint rank, guint count, gboolean is_mixed) {
  if (count != senders->count || !flow_senders_are_several(senders)) {
    flow_senders_clear(senders);
    *senders = (FlowSenders){count, .marks = g_new0(guint64, count)};
  }
  senders->present = rank;
  senders->is_mixed = is_mixed;
}

void flow_senders_end(FlowSenders *senders) {
  senders->n_ended += senders->marks[senders->present] != G_MAXUINT64;
  senders->marks[senders->present] = G_MAXUINT64;
}

void flow_senders_forget_marks(FlowSenders *senders) {
  for (guint rank = 0; rank < senders->count; rank++)
    if (senders->marks[rank] != G_MAXUINT64)
      senders->marks[rank] = 0;
}

void flow_senders_clear(FlowSenders *senders) {
  g_free(senders->marks);
  *senders = (FlowSenders){0};
}

guint64 flow_senders_ceiling(const FlowSenders *senders) {
  guint64 least = G_MAXUINT64;
  for (guint rank = 0; rank < senders->count; rank++)
    if (rank != senders->present || senders->is_mixed)
      least = MIN(least, senders->marks[rank]);
  return least;
}

guint64 flow_senders_reach(FlowSenders *senders, guint64 mark) {
  if (!flow_senders_are_several(senders))
    return mark;
  guint64 *own = &senders->marks[senders->present];
  if (!senders->is_mixed)
    *own = MAX(*own, mark);
  return MIN(*own, flow_senders_ceiling(senders));
}
