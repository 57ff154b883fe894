/* The CPU back end. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

FlowDevice *flow_cpu_device(void);

G_END_DECLS
