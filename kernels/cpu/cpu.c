#include "kernels/cpu/cpu.h"

#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/processor.h"

static FlowStream *stream_new(FlowDevice *device, GError **error) {
  if (flow_processor()->error) {
    g_propagate_error(error, g_error_copy(flow_processor()->error));
    return NULL;
  }
  FlowCpuStream *stream = g_new0(FlowCpuStream, 1);
  stream->parent.device = device;
  flow_cpu_memory_hold();
  return &stream->parent;
}

static void stream_free(FlowStream *stream) {
  FlowCpuStream *self = (FlowCpuStream *)stream;
  for (guint index = 0; index < G_N_ELEMENTS(self->programs); index++)
    g_clear_pointer(&self->programs[index], flow_cpu_program_free);
  flow_cpu_memory_release();
  g_free(self);
}

/* Work is done before the call that gives it returns. */
static gboolean stream_wait(G_GNUC_UNUSED FlowStream *stream, G_GNUC_UNUSED GError **error) {
  return TRUE;
}

FlowStorage *flow_cpu_upload(G_GNUC_UNUSED FlowStream *stream, const void *data, gsize size, GError **error) {
  FlowStorage *storage = flow_cpu_memory_new((gint64)size, 1, error);
  if (storage && size > 0)
    memcpy(storage->data, data, size);
  return storage;
}

static gboolean download(G_GNUC_UNUSED FlowStream *stream, guint count, FlowStorage *const *sources, const gsize *sizes,
                         void *const *targets, G_GNUC_UNUSED GError **error) {
  for (guint index = 0; index < count; index++)
    if (sizes[index] > 0)
      memcpy(targets[index], sources[index]->data, sizes[index]);
  return TRUE;
}

static FlowStorage *concatenate(G_GNUC_UNUSED FlowStream *stream, const FlowSpan *spans, guint count, GError **error) {
  FlowStorage *storage = flow_cpu_memory_new((gint64)flow_spans_size(spans, count), 1, error);
  gsize done = 0;
  for (guint index = 0; storage && index < count; done += spans[index++].size) {
    if (spans[index].storage)
      memcpy(storage->data + done, spans[index].storage->data + spans[index].offset, spans[index].size);
    else
      memset(storage->data + done, 0, spans[index].size);
  }
  return storage;
}

static const FlowDeviceClass backend = {
    .stream_new = stream_new,
    .stream_free = stream_free,
    .wait = stream_wait,
    .upload = flow_cpu_upload,
    .download = download,
    .concatenate = concatenate,
    .evaluate = flow_cpu_evaluate,
    .reducer_new = flow_cpu_reducer_new,
    .reducer_add = flow_cpu_reducer_add,
    .reducer_visit = flow_cpu_reducer_visit,
    .reducer_finish = flow_cpu_reducer_finish,
    .reducer_free = flow_cpu_reducer_free,
    .scan = flow_cpu_scan,
    .numberer_new = flow_cpu_numberer_new,
    .numberer_add = flow_cpu_numberer_add,
    .numberer_free = flow_cpu_numberer_free,
    .sort = flow_cpu_sort,
    .correlate = flow_cpu_correlate,
    .paint = flow_cpu_paint,
    .sorting = &flow_cpu_sorting,
    .counting = &flow_cpu_counting,
    .mixture = &flow_cpu_mixture,
};

FlowDevice *flow_cpu_device(void) {
  static char description[64];
  static FlowDevice device = {.backend = &backend, .name = "cpu", .description = description, .is_host = TRUE};
  static gsize described;
  if (g_once_init_enter(&described)) {
    const FlowProcessor *processor = flow_processor();
    g_snprintf(description, sizeof description, "%u thread%s, %s", processor->threads,
               processor->threads == 1 ? "" : "s", processor->instruction_set);
    g_once_init_leave(&described, 1);
  }
  return &device;
}
