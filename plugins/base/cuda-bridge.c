#include "plugins/base/cuda-bridge.h"

#include "kernels/operators/devices.h"

#define PLUGIN "dataflowcuda"

static const FlowCudaBridge *loaded;

void flow_cuda_bridge_set(const FlowCudaBridge *bridge) {
  g_atomic_pointer_set(&loaded, bridge);
}

gboolean flow_cuda_bridge_exists(void) {
  g_autoptr(GstPlugin) plugin = gst_registry_find_plugin(gst_registry_get(), PLUGIN);
  return plugin != NULL;
}

const FlowCudaBridge *flow_cuda_bridge_get(void) {
  G_GNUC_UNUSED g_autoptr(GstPlugin) plugin = g_atomic_pointer_get(&loaded) ? NULL : gst_plugin_load_by_name(PLUGIN);
  return g_atomic_pointer_get(&loaded);
}

/* A device that cannot be opened is reported when the first frame needs it. */
gboolean flow_cuda_bridge_answer(GstElement *element, GstQuery *query, const char *device_name) {
  const char *type = NULL;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type(query, &type) ||
      g_strcmp0(type, FLOW_CUDA_CONTEXT) != 0)
    return FALSE;
  const FlowCudaBridge *bridge = flow_cuda_bridge_get();
  FlowDevice *device = bridge ? flow_devices_open(device_name, NULL, NULL) : NULL;
  return device && !device->is_host && bridge->share_context(element, query, device);
}
