/* What the driver tells of an address. */
#include "tests/emulator/memory.h"
#include "tests/emulator/pinned.h"

/* As from a pool, device memory names no context. A range is given from the address on. */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes, void **data, CUdeviceptr ptr) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  const Allocation *allocation = memory_find(ptr);
  gboolean is_on_device = allocation && ptr < allocation->end;
  gsize rest = is_on_device ? allocation->end - ptr : count_pinned_from(ptr);
  for (unsigned i = 0; i < numAttributes; i++) {
    switch (attributes[i]) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      *(unsigned *)data[i] = is_on_device ? CU_MEMORYTYPE_DEVICE : rest ? CU_MEMORYTYPE_HOST : 0;
      break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)data[i] = 0; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      *(int *)data[i] = is_on_device ? (int)(allocation->context - contexts) : 0;
      break;
    case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)data[i] = NULL; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)data[i] = ptr; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)data[i] = rest; break;
    default: fault("Attribute %d of a pointer is not known.", (int)attributes[i]);
    }
  }
  return CUDA_SUCCESS;
}
