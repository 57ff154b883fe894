/* Reference-counted memory on one device. It is written once, by whoever makes it, before it is shared. */
#pragma once

#include "common/batch/budget.h"

G_BEGIN_DECLS

typedef struct FlowStorage FlowStorage;

/* A back end extends this with what it needs to order work on the memory. */
struct FlowStorage {
  gatomicrefcount references;
  FlowDevice *device; /* NULL for host memory, which is the CPU back end's */
  guint8 *data;       /* an address on that device */
  gsize size;
  void (*destroy)(FlowStorage *storage);
  gboolean is_pinned; /* host memory that a GPU can copy by itself */
  gboolean is_lent;   /* by an application, which may be waiting to have it back */
  FlowCharge charge;  /* to the element that allocated it, until that passes it on */
};

/* Host memory, uninitialised, aligned to 64 bytes. Fails with FLOW_ERROR_MEMORY. */
FlowStorage *flow_storage_new_host(gsize size, GError **error);
/* Host memory that someone else allocated. `release`, which may be NULL, is called with `owner` after its last use. */
FlowStorage *flow_storage_wrap_host(void *data, gsize size, GDestroyNotify release, gpointer owner);
/* Charges new storage to the current budget, and returns it. */
FlowStorage *flow_storage_charge(FlowStorage *storage);
FlowStorage *flow_storage_ref(FlowStorage *storage);
void flow_storage_unref(FlowStorage *storage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowStorage, flow_storage_unref)

/* The size of a validity bitmap: whole 64-bit words. Bits are in Arrow's order, and 1 means not null. */
static inline gsize flow_bitmap_size(gint64 rows) {
  return (gsize)(rows + 63) / 64 * 8;
}

static inline gboolean flow_bitmap_get(const guint8 *bitmap, gint64 bit) {
  return bitmap[bit / 8] >> bit % 8 & 1;
}

G_END_DECLS
