#include "plugins/base/placement.h"

#include "common/batch/store.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/threads.h"
#include "kernels/operators/devices.h"
#include "plugins/base/messages.h"
#include "plugins/base/settings.h"

void flow_class_add_maker_device(gpointer element_class) {
  flow_class_add_text(
      element_class, "device",
      "Where to put the rows: cpu, cuda, cuda:N, or auto for GST_FLOW_DEVICE, else a GPU if there is one", "auto");
}

void flow_class_add_maker_settings(gpointer element_class) {
  flow_class_add_maker_device(element_class);
  flow_class_add_text(element_class, "batch-rows",
                      "The most rows in one buffer, such as 4096 or 1e6; if unset, the element chooses", NULL);
}

gboolean flow_check_maker_settings(gpointer element, gint64 *batch_rows, GError **error) {
  *batch_rows = 0;
  return flow_devices_check_name(flow_setting_text(element, "device"), error) &&
         flow_setting_count(element, "batch-rows", 1, batch_rows, error);
}

void flow_placement_prepare(const FlowPlacement *placement) {
  flow_devices_prepare(flow_setting_text(placement->element, "device"));
}

FlowStream *flow_placement_get_named_stream(FlowPlacement *placement, GError **error) {
  if (!placement->named_device) {
    g_autofree char *warning = NULL;
    placement->named_device = flow_devices_open(flow_setting_text(placement->element, "device"), &warning, error);
    if (!placement->named_device)
      return NULL;
    if (warning)
      flow_post_warning(placement->element, FLOW_ERROR_DEVICE, "%s", warning);
  }
  return flow_placement_get_stream(placement, placement->named_device, error);
}

FlowStream *flow_placement_get_stream(FlowPlacement *placement, FlowDevice *device, GError **error) {
  for (GSList *link = placement->streams; link; link = link->next) {
    FlowStream *stream = link->data;
    if (stream->device == device)
      return stream;
  }
  g_autofree char *name = gst_element_get_name(placement->element);
  FlowStream *stream = flow_stream_new(device, name, error);
  if (!stream)
    return NULL;
  stream->run = flow_threads_run;
  placement->streams = g_slist_prepend(placement->streams, stream);
  return stream;
}

FlowBatch *flow_placement_download(FlowPlacement *placement, FlowBatch *batch, GError **error) {
  FlowStream *stream = flow_placement_get_stream(placement, batch->device, error);
  return stream ? flow_batch_download(batch, stream, flow_cpu_device(), error) : NULL;
}

FlowBatch *flow_placement_move(FlowPlacement *placement, FlowBatch *batch, FlowStream *stream, GError **error) {
  if (batch->device == stream->device)
    return flow_batch_ref(batch);
  if (batch->device->is_host)
    return flow_batch_upload(batch, stream, error);
  g_autoptr(FlowBatch) on_host = flow_placement_download(placement, batch, error);
  if (!on_host || stream->device->is_host)
    return g_steal_pointer(&on_host);
  return flow_batch_upload(on_host, stream, error);
}

FlowBatch *flow_placement_move_to_named(FlowPlacement *placement, FlowBatch *batch, GError **error) {
  FlowStream *stream = flow_placement_get_named_stream(placement, error);
  return stream ? flow_placement_move(placement, batch, stream, error) : NULL;
}

void flow_placement_reset(FlowPlacement *placement) {
  g_clear_slist(&placement->streams, (GDestroyNotify)flow_stream_free);
  placement->named_device = NULL;
}
