/* Stands in for a profiler. NVTX loads it from NVTX_INJECTION64_PATH, and it prints each range as it begins and ends.
 *
 * It is here so that tests find it on GST_PLUGIN_PATH. GStreamer takes no interest in a file with its suffix. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <stdio.h>
#include <unistd.h>

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

static char domain_name[64];

static nvtxDomainHandle_t create_domain(const char *name) {
  snprintf(domain_name, sizeof domain_name, "%s", name);
  return (nvtxDomainHandle_t)domain_name;
}

static int begin_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes) {
  fprintf(stderr, "range: %d %s begin %s\n", gettid(), (const char *)domain, attributes->message.ascii);
  return 0;
}

static int end_range(nvtxDomainHandle_t domain) {
  fprintf(stderr, "range: %d %s end\n", gettid(), (const char *)domain);
  return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable functions = NULL;
  unsigned count = 0;
  if (!callbacks || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &count))
    return 0;
  *functions[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)(void (*)(void))create_domain;
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)(void (*)(void))begin_range;
  *functions[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)(void (*)(void))end_range;
  return 1;
}
