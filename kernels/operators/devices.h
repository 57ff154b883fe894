/* Finds the device that a `device` property names: `auto`, `cpu`, `cuda` or `cuda:N`. `cuda` is the first
 * GPU, but the ranks of a job that share a host take its GPUs in turn. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* Checks the spelling only, and touches no device. */
gboolean flow_devices_check_name(const char *name, GError **error);
/* Starts, in the background, what flow_devices_open() would wait for. */
void flow_devices_prepare(const char *name);
/* Waits for that to end. Whoever prepared calls this when done with the device, opened or not. */
void flow_devices_finish_preparing(void);
/* `auto` is GST_FLOW_DEVICE, else `cuda`, else the CPU. If `auto` passes over a GPU that is present but cannot
 * be used, `*warning` is a new string with the reason. */
FlowDevice *flow_devices_open(const char *name, char **warning, GError **error);
/* For work that the CPU cannot do: `auto` is the GPU that GST_FLOW_DEVICE names, else `cuda`, and `cpu` fails. */
FlowDevice *flow_devices_open_gpu(const char *name, GError **error);

G_END_DECLS
