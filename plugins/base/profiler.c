#include "plugins/base/profiler.h"

#include <nvtx3/nvToolsExt.h>

atomic_bool flow_profiler_is_attached;
static nvtxDomainHandle_t domain;

/* NVTX's first call loads the library that NVTX_INJECTION64_PATH names. Without one there is no domain. */
static gpointer create_domain(G_GNUC_UNUSED gpointer unused) {
  domain = nvtxDomainCreateA("gst-dataflow");
  flow_profiler_is_attached = domain != NULL;
  return NULL;
}

void flow_profiler_start(void) {
  static GOnce once = G_ONCE_INIT;
  g_once(&once, create_domain, NULL);
}

void flow_profiler_begin_range(gpointer element) {
  g_autofree char *name = gst_object_get_name(element);
  nvtxEventAttributes_t attributes = {.version = NVTX_VERSION,
                                      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                      .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                      .message.ascii = name};
  nvtxDomainRangePushEx(domain, &attributes);
}

void flow_profiler_end_range(void) {
  nvtxDomainRangePop(domain);
}
