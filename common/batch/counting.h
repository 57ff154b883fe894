/* The primitives for histograms. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

struct FlowCountingMethods {
  gpointer none;
};

G_END_DECLS
