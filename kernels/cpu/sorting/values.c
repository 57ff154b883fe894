/* Sorts one column of 32-bit values, which are made again from their keys rather than gathered. */
#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/sorting/items.h"
#include "kernels/cpu/sorting/methods.h"

#define SIGN 0x80000000U

typedef struct {
  FlowItemSort sort;
  const guint32 *values;
  guint32 flipped;   /* bits that differ between any value and its key */
  guint32 backwards; /* and more, for a value whose sign is set */
  guint32 *sorted, *order;
} Values;

/* Negative floats sort in the reverse order of their bits. Adding 1 to them makes the two zeros one key. */
static void read_values(const FlowItemSort *sort, gsize first, gsize count, guint64 *restrict items) {
  Values values = *(const Values *)sort;
  for (gsize i = 0; i < count; i++) {
    guint32 bits = values.values[first + i];
    guint32 backwards = (guint32)((gint32)bits >> 31) & values.backwards;
    items[i] = flow_item((bits ^ values.flipped ^ backwards) + (backwards & 1), first + i);
  }
}

static gboolean write_values(const FlowItemSort *sort, gsize first, gsize count, guint64 *items) {
  Values values = *(const Values *)sort;
  guint32 *restrict sorted = values.sorted + first;
  guint32 *restrict order = values.order + first;
  for (gsize i = 0; i < count; i++) {
    guint32 key = flow_item_key(items[i]);
    guint32 backwards = (guint32)((gint32)~key >> 31) & values.backwards;
    sorted[i] = (key - (backwards & 1)) ^ values.flipped ^ backwards;
    order[i] = flow_item_row(items[i]);
  }
  if (values.backwards && flow_item_key(items[0]) <= SIGN && flow_item_key(items[count - 1]) >= SIGN)
    for (gsize i = 0; i < count; i++)
      sorted[i] = sorted[i] ? sorted[i] : values.values[order[i]];
  return TRUE;
}

gboolean flow_cpu_sort_values(FlowStream *stream, const FlowArray *values, FlowStorage **sorted, FlowStorage **order,
                              GError **error) {
  gint64 began = flow_stats_clock();
  gint64 rows = values->binding.length;
  g_autoptr(FlowStorage) new_values = flow_cpu_memory_new(rows, sizeof(guint32), error);
  g_autoptr(FlowStorage) places = new_values ? flow_cpu_memory_new(rows, sizeof(guint32), error) : NULL;
  if (!places)
    return FALSE;
  Values sorting = {{(gsize)rows, read_values, write_values},
                    (const guint32 *)values->binding.storage->data,
                    .flipped = values->type == FLOW_TYPE_U32 ? 0 : SIGN,
                    .backwards = values->type == FLOW_TYPE_F32 ? ~SIGN : 0,
                    (guint32 *)new_values->data,
                    (guint32 *)places->data};
  if (!flow_items_sort(&sorting.sort))
    return flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory in a sort.");
  *sorted = g_steal_pointer(&new_values);
  *order = g_steal_pointer(&places);
  flow_pass_report(stream, "sort", NULL, rows, began);
  return TRUE;
}
