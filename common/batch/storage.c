#include "common/batch/storage.h"

#include "common/types/error.h"

#include <stdlib.h>

typedef struct {
  FlowStorage base;
  GDestroyNotify release;
  gpointer owner;
} HostStorage;

static void destroy_host(FlowStorage *storage) {
  HostStorage *host = (HostStorage *)storage;
  if (host->release)
    host->release(host->owner);
  g_free(host);
}

FlowStorage *flow_storage_wrap_host(void *data, gsize size, GDestroyNotify release, gpointer owner) {
  HostStorage *host = g_new(HostStorage, 1);
  *host = (HostStorage){{.data = data, .size = size, .destroy = destroy_host}, release, owner};
  g_atomic_ref_count_init(&host->base.references);
  return &host->base;
}

FlowStorage *flow_storage_new_host(gsize size, GError **error) {
  void *data = NULL;
  if (posix_memalign(&data, 64, MAX(size, 1)) != 0) {
    g_autofree char *amount = g_format_size_full(size, G_FORMAT_SIZE_IEC_UNITS);
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of host memory: could not allocate %s.", amount);
    return NULL;
  }
  return flow_storage_charge(flow_storage_wrap_host(data, size, free, data));
}

FlowStorage *flow_storage_charge(FlowStorage *storage) {
  flow_charge_set(&storage->charge, storage->device, storage->size + sizeof(HostStorage));
  return storage;
}

FlowStorage *flow_storage_ref(FlowStorage *storage) {
  g_atomic_int_inc(&storage->references);
  return storage;
}

void flow_storage_unref(FlowStorage *storage) {
  if (!g_atomic_int_dec_and_test(&storage->references))
    return;
  flow_charge_clear(&storage->charge);
  storage->destroy(storage);
}
