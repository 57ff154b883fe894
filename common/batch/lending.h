/* Memory that an application or another library owns, such as a video frame, and the primitives by which a GPU shares
 * memory with them. A *queue* is a CUstream, and an *event* a CUevent. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

/* CUDA's default stream, since a NULL queue stands for none. */
#define FLOW_DEFAULT_QUEUE GSIZE_TO_POINTER(1)

/* The bytes from `begin` to `end` of the target are ready. */
typedef void (*FlowFillListener)(gpointer data, gsize begin, gsize end);
/* As memcpy(). The listener hears of all the bytes, in order, on the caller's thread. */
typedef void (*FlowFiller)(void *target, const void *source, gsize size, FlowFillListener listener, gpointer data);

typedef struct {
  guint8 *data;
  gsize size;
  gpointer context; /* the CUcontext that it belongs to; NULL for host memory */
  gpointer queue;   /* of that context, on which its owner's work may be pending; or NULL */
  gpointer event;   /* or else what comes after that work; or NULL */
  /* For pinned memory that is borrowed before it is filled: what to fill it from, and how. Else both NULL. */
  const guint8 *contents;
  FlowFiller fill;
} FlowForeignMemory;

typedef enum {
  FLOW_WHERE_UNKNOWN, /* to CUDA: pageable memory, or none */
  FLOW_WHERE_PINNED,
  FLOW_WHERE_DEVICE,    /* this one, or managed */
  FLOW_WHERE_ELSEWHERE, /* another GPU, or another context */
} FlowWhere;

struct FlowLendingMethods {
  /* The device's CUcontext, and its number. */
  gpointer (*context)(FlowDevice *device, guint *ordinal);

  /* Host memory that the device can copy by itself, or NULL if there is no more. It is slow to get. */
  gpointer (*pin)(FlowDevice *device, gsize size);
  void (*unpin)(FlowDevice *device, gpointer data);

  /* Device memory from no pool, which a library can share with other processes. It is slow to get and to free. */
  gpointer (*allocate_plain)(FlowDevice *device, gsize size, GError **error);
  void (*free_plain)(FlowDevice *device, gpointer data);
  /* Copies all of the storage to such memory, and waits. */
  gboolean (*copy_out)(FlowStream *stream, FlowStorage *storage, gpointer target, GError **error);
  /* Makes the device's context the thread's current one, for a library that expects it so; and undoes that. */
  gboolean (*enter)(FlowDevice *device);
  void (*leave)(void);

  /* Where these bytes, of which there is at least one, lie. */
  FlowWhere (*locate)(FlowDevice *device, gconstpointer data, gsize size);

  /* Storage with the bytes of `memory`: the memory itself if it is of the device's context, else a copy. Host memory
   * must be pinned, and only the device's own memory may have a queue or an event. `release` is called with `owner`,
   * from any thread, once the device has finished with the memory, even after a failure. */
  FlowStorage *(*borrow)(FlowStream *stream, const FlowForeignMemory *memory, GDestroyNotify release, gpointer owner,
                         GError **error);
  /* Storage over more of the device's memory, which has the same writer and owner as `borrowed`. It costs no events. */
  FlowStorage *(*borrow_more)(FlowStorage *borrowed, guint8 *data, gsize size);
  /* Waits until at most `most` of the stream's loans are kept by nothing but unfinished work. */
  void (*settle)(FlowStream *stream, guint most);

  /* The stream's later work comes after the storage has been written, and the storage outlasts that work. */
  gboolean (*acquire)(FlowStream *stream, FlowStorage *storage, GError **error);
  /* Later work on the queue comes after the stream's so far, and the other way round. */
  gboolean (*lead)(FlowStream *stream, gpointer queue, GError **error);
  gboolean (*follow)(FlowStream *stream, gpointer queue, GError **error);
  /* A new event that comes after the stream's work so far. */
  gpointer (*mark)(FlowStream *stream, GError **error);
  void (*free_event)(FlowDevice *device, gpointer event);
  gboolean (*wait_for_event)(FlowDevice *device, gpointer event, GError **error);
};

static inline const FlowLendingMethods *flow_device_lending(const FlowDevice *device) {
  return device->backend->lending;
}

G_END_DECLS
