/* Sorts *items*: u64s with a key in the upper half and a row's number in the lower. Numbers must rise with the items'
 * places, so that items in order are rows in stable order.
 *
 * Items come from a function and go to one, a part at a time, while that part is in the cache. Several threads may
 * call either at once. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowItemSort FlowItemSort;

struct FlowItemSort {
  gsize count; /* below 2^32 */
  /* Makes the unsorted items from place `first` on. An item may be asked for several times. */
  void (*read)(const FlowItemSort *sort, gsize first, gsize count, guint64 *items);
  /* Takes the sorted items from place `first` on, and may change them. Equal keys all come in one call. */
  gboolean (*write)(const FlowItemSort *sort, gsize first, gsize count, guint64 *items);
};

/* FALSE if memory ran out, or `write` said that it had. */
gboolean flow_items_sort(const FlowItemSort *sort);

static inline guint64 flow_item(guint32 key, gsize row) {
  return (guint64)key << 32 | row;
}

static inline guint32 flow_item_key(guint64 item) {
  return (guint32)(item >> 32);
}

static inline guint32 flow_item_row(guint64 item) {
  return (guint32)item;
}

G_END_DECLS
