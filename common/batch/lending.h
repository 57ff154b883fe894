/* Memory that another library owns, such as a video frame, and the primitives by which a GPU shares it. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* The bytes from `begin` to `end` of the target are ready. */
typedef void (*FlowFillListener)(gpointer data, gsize begin, gsize end);
/* As memcpy(). The listener hears of all the bytes, in order, on the caller's thread. */
typedef void (*FlowFiller)(void *target, const void *source, gsize size, FlowFillListener listener, gpointer data);

typedef struct {
  guint8 *data;
  gsize size;
  gpointer context; /* the CUcontext that it belongs to; NULL for host memory */
  gpointer queue;   /* the CUstream of that context on which its owner's work may be pending, or NULL */
  /* For pinned memory that is borrowed before it is filled: what to fill it from, and how. Else both NULL. */
  const guint8 *contents;
  FlowFiller fill;
} FlowForeignMemory;

struct FlowLendingMethods {
  /* The device's CUcontext, and its number. */
  gpointer (*context)(FlowDevice *device, guint *ordinal);

  /* Host memory that the device can copy by itself, or NULL if there is no more. It is slow to get. */
  gpointer (*pin)(FlowDevice *device, gsize size);
  void (*unpin)(FlowDevice *device, gpointer data);

  /* Storage with the bytes of `memory`: the memory itself if it is of the device's context, else a copy. Host memory
   * must be pinned, and only the device's own memory may have a queue. `release` is called with `owner`, from any
   * thread, once the device has finished with the memory, even after a failure. */
  FlowStorage *(*borrow)(FlowStream *stream, const FlowForeignMemory *memory, GDestroyNotify release, gpointer owner,
                         GError **error);
  /* Waits until at most `most` of the stream's loans are kept by nothing but unfinished work. */
  void (*settle)(FlowStream *stream, guint most);
};

static inline const FlowLendingMethods *flow_device_lending(const FlowDevice *device) {
  return device->backend->lending;
}

G_END_DECLS
