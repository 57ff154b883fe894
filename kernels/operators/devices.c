#include "kernels/operators/devices.h"

#include "common/types/decimal.h"
#include "common/types/error.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/backend.h"

#include <string.h>

typedef struct {
  enum { CHOICE_AUTO, CHOICE_CPU, CHOICE_CUDA } kind;
  guint ordinal;
} Choice;

static gboolean read_choice(const char *name, const char *origin, Choice *choice, GError **error) {
  guint64 ordinal = 0;
  if (!name || strcmp(name, "auto") == 0)
    *choice = (Choice){CHOICE_AUTO, FLOW_GPU_OF_RANK};
  else if (strcmp(name, "cpu") == 0)
    *choice = (Choice){CHOICE_CPU, 0};
  else if (strcmp(name, "cuda") == 0)
    *choice = (Choice){CHOICE_CUDA, FLOW_GPU_OF_RANK};
  else if (g_str_has_prefix(name, "cuda:") && flow_decimal_parse_within(name + 5, 0, G_MAXINT, &ordinal))
    *choice = (Choice){CHOICE_CUDA, (guint)ordinal};
  else
    return flow_fail(error, FLOW_ERROR_SETTING, "Unknown device '%s'%s. Use auto, cpu, cuda or cuda:N.", name, origin);
  return TRUE;
}

static gboolean resolve(const char *name, Choice *choice, GError **error) {
  if (!read_choice(name, "", choice, error))
    return FALSE;
  const char *preferred = g_getenv("GST_FLOW_DEVICE");
  return choice->kind != CHOICE_AUTO || !preferred || !*preferred ||
         read_choice(preferred, " in GST_FLOW_DEVICE", choice, error);
}

gboolean flow_devices_check_name(const char *name, GError **error) {
  Choice choice;
  return read_choice(name, "", &choice, error);
}

void flow_devices_prepare(const char *name) {
  Choice choice = {0};
  if (resolve(name, &choice, NULL) && choice.kind != CHOICE_CPU)
    flow_cuda_prepare(choice.ordinal);
}

void flow_devices_finish_preparing(void) {
  flow_cuda_finish_preparing();
}

FlowDevice *flow_devices_open(const char *name, char **warning, GError **error) {
  Choice choice = {0};
  if (!resolve(name, &choice, error))
    return NULL;
  if (choice.kind == CHOICE_CPU)
    return flow_cpu_device();
  gboolean is_absent = FALSE;
  g_autoptr(GError) failure = NULL;
  FlowDevice *device = flow_cuda_open(choice.ordinal, &is_absent, choice.kind == CHOICE_AUTO ? &failure : error);
  if (!failure)
    return device;
  if (!is_absent && warning)
    *warning = g_strdup_printf("Running on the CPU, because the GPU cannot be used. %s", failure->message);
  return flow_cpu_device();
}

FlowDevice *flow_devices_open_gpu(const char *name, GError **error) {
  Choice choice = {0};
  if (g_strcmp0(name, "cpu") == 0) {
    flow_fail(error, FLOW_ERROR_SETTING, "This element runs only on a GPU, so device cannot be cpu.");
    return NULL;
  }
  if (!resolve(name, &choice, error))
    return NULL;
  gboolean is_absent = FALSE;
  FlowDevice *device = flow_cuda_open(choice.ordinal, &is_absent, error);
  if (!device)
    g_prefix_error(error, "This element runs only on a GPU. ");
  return device;
}
