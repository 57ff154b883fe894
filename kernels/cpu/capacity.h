/* How much memory the system would let this process use. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint64 resident; /* bytes that it has written */
  guint64 most;     /* with those, and less a margin; huge if the system does not say */
} FlowCapacity;

FlowCapacity flow_capacity_measure(void);

/* The host's memory, or its control group's limit if that is less, whatever is in use now. Default limits are shares
 * of this. It is read once. */
guint64 flow_capacity_total(void);

G_END_DECLS
