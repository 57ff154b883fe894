/* The primitives for sorts. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

struct FlowSortingMethods {
  gpointer none;
};

G_END_DECLS
