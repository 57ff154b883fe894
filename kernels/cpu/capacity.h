/* How much memory the system would let this process use. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint64 resident; /* bytes that it has written */
  guint64 most;     /* with those, and less a margin; huge if the system does not say */
} FlowCapacity;

FlowCapacity flow_capacity_measure(void);

G_END_DECLS
