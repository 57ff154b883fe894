/* Plain host algorithms in the place of CUB's. They keep to its contract, and promise no more. */
#include "tests/emulator/memory.h"

#pragma GCC visibility push(default)
#include "kernels/cuda/sorting/radix-sort.h"
#pragma GCC visibility pop

#include <stdlib.h>

enum { SCRATCH_BYTES = 1000 };

typedef struct {
  guint64 key;
  gint64 row;
} Pair;

static int compare_pairs(const void *first, const void *second) {
  const Pair *a = first;
  const Pair *b = second;
  return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->row > b->row) - (a->row < b->row);
}

static void run_sort(gpointer data) {
  const FlowRadixSort *sort = data;
  gsize size = (gsize)sort->rows * sizeof(guint64);
  memory_check((guintptr)sort->scratch, SCRATCH_BYTES, TRUE, FALSE);
  memory_check((guintptr)sort->keys, size, FALSE, FALSE);
  memory_check((guintptr)sort->values, size, FALSE, FALSE);
  memory_check((guintptr)sort->sorted_keys, size, TRUE, FALSE);
  memory_check((guintptr)sort->sorted_values, size, TRUE, FALSE);
  g_autofree Pair *pairs = g_new(Pair, sort->rows + 1);
  for (gint64 row = 0; row < sort->rows; row++)
    pairs[row] = (Pair){sort->keys[row] & G_MAXUINT64 >> (64 - sort->bits), row};
  qsort(pairs, (gsize)sort->rows, sizeof *pairs, compare_pairs);
  for (gint64 i = 0; i < sort->rows; i++) {
    sort->sorted_keys[i] = sort->keys[pairs[i].row];
    sort->sorted_values[i] = sort->values[pairs[i].row];
  }
  memory_close();
}

const char *flow_radix_sort(FlowRadixSort *sort) {
  g_auto(Call) call = call_begin(__func__, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, TRUE);
  if (call.result != CUDA_SUCCESS)
    return "an emulated failure";
  if (sort->scratch)
    queue_work(sort->stream, WORK_LAUNCH, __func__, run_sort, g_memdup2(sort, sizeof *sort), g_free);
  else
    sort->scratch_bytes = SCRATCH_BYTES;
  return NULL;
}
