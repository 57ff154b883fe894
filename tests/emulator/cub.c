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

/* The bits by which CUB sorts a key. */
static guint64 digits_of(const FlowRadixSort *sort, gint64 row) {
  guint64 mask = G_MAXUINT64 >> (64 - sort->bits);
  gsize size = flow_radix_key_size(sort->kind);
  const guint64 sign = (guint64)1 << (8 * size - 1);
  guint64 key = size == sizeof(guint64) ? ((const guint64 *)sort->keys)[row] : ((const guint32 *)sort->keys)[row];
  if (sort->kind == FLOW_RADIX_I32)
    key ^= sign;
  else if (sort->kind == FLOW_RADIX_F32 || sort->kind == FLOW_RADIX_F64)
    key = key > sign ? ~key : key | sign;
  return key & mask;
}

static void permute(void *target, const void *source, gsize size, const Pair *pairs, gint64 rows) {
  memory_check((guintptr)source, rows * size, FALSE, FALSE);
  memory_check((guintptr)target, rows * size, TRUE, FALSE);
  for (gint64 i = 0; i < rows; i++)
    memcpy((char *)target + i * size, (const char *)source + pairs[i].row * size, size);
}

static void run_sort(gpointer data) {
  const FlowRadixSort *sort = data;
  gsize size = flow_radix_key_size(sort->kind);
  memory_check((guintptr)sort->scratch, SCRATCH_BYTES, TRUE, FALSE);
  memory_check((guintptr)sort->keys, sort->rows * size, FALSE, FALSE);
  g_autofree Pair *pairs = g_new0(Pair, sort->rows + 1);
  for (gint64 row = 0; row < sort->rows; row++)
    pairs[row] = (Pair){digits_of(sort, row), row};
  qsort(pairs, (gsize)sort->rows, sizeof *pairs, compare_pairs);
  permute(sort->sorted_keys, sort->keys, size, pairs, sort->rows);
  if (flow_radix_value_size(sort->kind) > 0)
    permute(sort->sorted_values, sort->values, flow_radix_value_size(sort->kind), pairs, sort->rows);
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
