/* The primitives for mixtures. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

struct FlowMixtureMethods {
  gpointer none;
};

G_END_DECLS
