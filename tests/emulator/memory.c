#include "tests/emulator/memory.h"

#include "tests/emulator/devices.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define N_GRANULES (ARENA_BYTES >> GRANULE_BITS)

/* Until the range is reserved, no address lies in it. */
guintptr arena = G_MAXUINT64 / 2;
Allocation **granules;
CUcontext memory_peer;

static Allocation freed; /* what the granules of a freed allocation point to */
static gsize next_granule;
static gsize bytes_in_use[N_DEVICES];
static guint n_allocations;
static GSList *opened;

static void protect(const Allocation *allocation, int protection) {
  if (mprotect((void *)allocation->start, allocation->end - allocation->start, protection) != 0)
    fault("Cannot protect device memory: %s.", g_strerror(errno));
}

/* One more than its bytes need, so that a short overrun lands in no other allocation. */
static gsize count_granules(gsize size) {
  return (size >> GRANULE_BITS) + 2;
}

static void point_granules(const Allocation *place, Allocation *target) {
  for (gsize i = 0; i < count_granules(place->end - place->start); i++)
    granules[((place->start - arena) >> GRANULE_BITS) + i] = target;
}

/* Addresses are reused as late as they can be, so that a stale pointer finds freed memory. */
static guintptr find_room(gsize size) {
  for (gsize run = 0, steps = 0; steps < 2 * N_GRANULES; steps++) {
    gsize granule = next_granule++ % N_GRANULES;
    run = granules[granule] && granules[granule] != &freed ? 0 : granule == 0 ? 1 : run + 1;
    if (run == count_granules(size))
      return arena + ((granule + 1 - run) << GRANULE_BITS);
  }
  fault("No range of device addresses is free.");
}

/* Order */

static gboolean has_ended(guint stream, guint32 number, gboolean is_early) {
  const Work *work = running_work;
  if (stream != work->stream->index)
    return number <= work->after.of[stream];
  return number == work->number || number <= (is_early ? work->settled : work->after.of[stream]);
}

static void check_order(const Allocation *allocation, gboolean writes, gboolean is_early) {
  const char *name = running_work->name;
  guint own = running_work->stream->index;
  const char *remedy = is_early && allocation->writer_stream == own ? "griddepcontrol.wait" : "wait for an event";
  if (!has_ended(allocation->writer_stream, allocation->written, is_early))
    fault("%s on stream %u races with %s on stream %u: a %s is missing.", name, own, allocation->writer,
          allocation->writer_stream, remedy);
  for (guint stream = 0; writes && stream < MOST_STREAMS; stream++)
    if (!has_ended(stream, allocation->read.of[stream], is_early))
      fault("%s on stream %u races with a reader on stream %u: a wait is missing.", name, own, stream);
}

static void open_allocation(Allocation *allocation) {
  if (allocation->is_open)
    return;
  protect(allocation, PROT_READ | PROT_WRITE);
  if (!allocation->is_poisoned)
    memset((void *)allocation->start, POISON, allocation->end - allocation->start);
  allocation->is_open = allocation->is_poisoned = TRUE;
  opened = g_slist_prepend(opened, allocation);
}

void memory_check(guintptr address, gsize size, gboolean writes, gboolean is_early) {
  const Work *work = running_work;
  const char *verb = writes ? "writes" : "reads";
  Allocation *allocation = memory_find(address);
  if (!allocation)
    fault("%s %s at %p, which is not device memory.", work->name, verb, (void *)address);
  if (allocation == &freed)
    fault("%s %s memory that has been freed.", work->name, verb);
  if (address + size > allocation->end)
    fault("%s %s %zu bytes at offset %zu of an allocation of %zu.", work->name, verb, size,
          (gsize)(address - allocation->start), (gsize)(allocation->end - allocation->start));
  if (allocation->context != work->stream->context && allocation->context != memory_peer)
    fault("%s %s another device's memory.", work->name, verb);
  check_order(allocation, writes, is_early);
  open_allocation(allocation);
  allocation->granted[writes] = MAX(allocation->granted[writes], memory_grant(is_early));
  if (writes) {
    allocation->writer = work->name;
    allocation->writer_stream = work->stream->index;
    allocation->written = work->number;
  } else {
    allocation->read.of[work->stream->index] = work->number;
  }
}

void memory_close(void) {
  for (GSList *link = opened; link; link = link->next) {
    Allocation *allocation = link->data;
    protect(allocation, PROT_NONE);
    allocation->is_open = FALSE;
  }
  g_clear_slist(&opened, NULL);
}

/* The pool */

/* Work that nothing waited for may hold a fault too. */
static void check_at_exit(void) {
  g_auto(Call) call = call_begin("exit", CUDA_SUCCESS, FALSE);
  run_context(NULL);
  if (n_allocations > 0)
    fault("%u allocations of device memory were never freed.", n_allocations);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
  BEGIN_CALL(CUDA_ERROR_OUT_OF_MEMORY);
  if (!granules) {
    arena = (guintptr)reserve(NULL, ARENA_BYTES, PROT_NONE);
    granules = reserve(NULL, N_GRANULES * sizeof *granules, PROT_READ | PROT_WRITE);
    atexit(check_at_exit);
  }
  *pool = (CUmemoryPool)&contexts[poolProps->location.id];
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(G_GNUC_UNUSED CUmemoryPool pool, G_GNUC_UNUSED CUmemPool_attribute attr,
                               G_GNUC_UNUSED void *value) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_OUT_OF_MEMORY);
  CUcontext context = (CUcontext)pool;
  check_context(context, "pool");
  gsize *in_use = &bytes_in_use[context - contexts];
  if (bytesize > DEVICE_BYTES - *in_use)
    run_context(context);
  if (bytesize > DEVICE_BYTES - *in_use)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *in_use += bytesize;
  n_allocations++;
  *dptr = find_room(bytesize);
  if (bytesize >= 4 << 20)
    madvise((void *)*dptr, bytesize, MADV_HUGEPAGE);
  Allocation *allocation = g_new(Allocation, 1);
  *allocation = (Allocation){*dptr,
                             *dptr + bytesize,
                             .context = context,
                             .writer = __func__,
                             .writer_stream = hStream->index,
                             .written = queue_work(hStream, WORK_BOOKKEEPING, __func__, NULL, NULL, NULL)};
  point_granules(allocation, allocation);
  return CUDA_SUCCESS;
}

static void check_release(gpointer allocation) {
  check_order(allocation, TRUE, FALSE);
}

static void release(gpointer data) {
  g_autofree Allocation *allocation = data;
  point_granules(allocation, &freed);
  reserve((void *)allocation->start, MAX(allocation->end - allocation->start, 1), PROT_NONE);
  bytes_in_use[allocation->context - contexts] -= allocation->end - allocation->start;
  n_allocations--;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  BEGIN_RELEASE();
  Allocation *allocation = memory_find(dptr);
  if (!allocation || allocation->start != dptr || allocation->is_released)
    fault("Device memory was freed twice, or never allocated.");
  allocation->is_released = TRUE;
  queue_work(hStream, WORK_BOOKKEEPING, __func__, check_release, allocation, release);
  return call.result;
}
