#include "plugins/api/lease.h"

#include "common/batch/lending.h"
#include "common/types/error.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* More than any memory holds, and few enough that sizes cannot overflow. */
#define MOST_ROWS (G_GINT64_CONSTANT(1) << 48)

struct FlowLender {
  FlowAccount *account;
  GDestroyNotify release;
  gpointer owner;
};

static void repay(gpointer data) {
  const FlowLender *lender = data;
  if (lender->release)
    lender->release(lender->owner);
  flow_account_end_loan(lender->account);
}

static void unref_lender(gpointer lender) {
  g_atomic_rc_box_release_full(lender, repay);
}

FlowLease *flow_lease_new(FlowStream *stream, FlowSchema *schema, FlowAccount *account, GDestroyNotify release,
                          gpointer owner) {
  FlowWorkspace *work = flow_workspace_new(stream);
  FlowLease *lease = g_new(FlowLease, 1);
  *lease = (FlowLease){work,
                       schema,
                       .roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields)),
                       .dictionaries = flow_work_allocate(work, schema->n_fields * sizeof(FlowDictionary *)),
                       .lender = g_atomic_rc_box_new(FlowLender),
                       .borrowed = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref)};
  *lease->lender = (FlowLender){account, release, owner};
  flow_account_begin_loan(account);
  return lease;
}

void flow_lease_free(FlowLease *lease) {
  flow_workspace_free(lease->work);
  g_ptr_array_unref(lease->borrowed);
  unref_lender(lease->lender);
  g_free(lease);
}

gboolean flow_lease_set_rows(FlowLease *lease, gint64 rows) {
  if (rows < 0 || rows > MOST_ROWS)
    return flow_fail(&lease->work->error, FLOW_ERROR_DATA, "A buffer cannot have %" G_GINT64_FORMAT " rows.", rows);
  lease->rows = rows;
  return TRUE;
}

/* Tries the first and the last byte, by a call that fails where a load would crash, as with a GPU's address. */
static gboolean is_readable(const guint8 *data, gsize size) {
  guint8 bytes[2];
  const struct iovec target = {bytes, sizeof bytes};
  const struct iovec ends[] = {{(void *)data, 1}, {(void *)(data + size - 1), 1}};
  gssize count = process_vm_readv(getpid(), &target, 1, ends, G_N_ELEMENTS(ends), 0);
  return count == sizeof bytes || (count < 0 && errno != EFAULT);
}

/* The end of a sentence about memory that is not on the device, or NULL. */
static const char *explain_misplacement(FlowDevice *device, const guint8 *data, gsize size) {
  if (size > G_MAXSIZE - (guintptr)data)
    return "";
  if (device->is_host)
    return is_readable(data, size) ? NULL : " Memory on a GPU needs a wrapper for cuda.";
  switch (flow_device_lending(device)->locate(device, data, size)) {
  case FLOW_WHERE_DEVICE: return NULL;
  case FLOW_WHERE_ELSEWHERE: return " They belong to another GPU, or to a context that is not the primary one.";
  default: return " Host memory, pinned or not, needs a wrapper for cpu.";
  }
}

static FlowStorage *make_storage(FlowLease *lease, guint8 *data, gsize size) {
  FlowStream *stream = lease->work->stream;
  if (stream->device->is_host)
    return flow_storage_wrap_host(data, size, unref_lender, g_atomic_rc_box_acquire(lease->lender));
  const FlowLendingMethods *lending = flow_device_lending(stream->device);
  if (lease->borrowed->len > 0)
    return lending->borrow_more(lease->borrowed->pdata[0], data, size);
  FlowForeignMemory memory = {data, size, lending->context(stream->device, &(guint){0}), lease->queue,
                              .event = lease->event};
  return lending->borrow(stream, &memory, unref_lender, g_atomic_rc_box_acquire(lease->lender), &lease->work->error);
}

FlowStorage *flow_lease_borrow(FlowLease *lease, guint column, gconstpointer data, gsize size) {
  FlowWorkspace *work = lease->work;
  FlowDevice *device = work->stream->device;
  if (work->error)
    return NULL;
  const char *explanation = data ? explain_misplacement(device, data, size) : "";
  if (explanation) {
    flow_fail(&work->error, FLOW_ERROR_DATA, "Column '%s' needs %zu bytes at %p, which are not all memory of %s.%s",
              lease->schema->fields[column].name, size, data, device->is_host ? "the host" : device->name, explanation);
    return NULL;
  }
  FlowStorage *storage = make_storage(lease, (guint8 *)data, size);
  if (storage) {
    storage->is_lent = TRUE;
    g_ptr_array_add(lease->borrowed, storage);
  }
  return storage;
}

FlowRef flow_lease_bits(FlowLease *lease, guint column, gconstpointer bitmap, gint64 offset) {
  if (!bitmap)
    return flow_build_bool(lease->work->builder, TRUE);
  gsize size = (gsize)(offset % 8 + lease->rows + 7) / 8;
  FlowStorage *storage = flow_lease_borrow(lease, column, (const guint8 *)bitmap + offset / 8, size);
  return flow_work_bit(lease->work, storage, offset % 8, lease->rows);
}

FlowBatch *flow_lease_finish(FlowLease *lease, gint64 first_row) {
  FlowWorkspace *work = lease->work;
  lease->roots[FLOW_ROOT_PREDICATE] = flow_build_bool(work->builder, TRUE);
  lease->roots[FLOW_ROOT_ROW] =
      flow_build_binary(work->builder, FLOW_OP_ADD, flow_build_index(work->builder), flow_work_i64(work, first_row));
  return flow_work_batch(work, lease->schema, lease->rows, lease->roots, lease->dictionaries);
}
