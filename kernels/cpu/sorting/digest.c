/* A key's top bits would not do: an f64 spends twelve of them on its sign and exponent, which most keys share. Here
 * they choose a cell instead, which has a share of the digests as large as its share of a sample. */
#include "kernels/cpu/sorting/digest.h"

#include "common/expr/scalar.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/threads.h"

enum { CELL_BITS = 12, N_CELLS = 1 << CELL_BITS, N_SAMPLES = 3 * N_CELLS, TASK_KEYS = 1 << 16 };

typedef struct {
  const guint64 *keys;
  gsize count;
  guint spare_bits; /* above each key */
  guint32 *digests;
  guint64 starts[N_CELLS + 1];
} Digest;

/* Each cell also counts as if it had been drawn once. */
static void share_out(Digest *digest) {
  const guint64 share = ((guint64)1 << 32) / (N_SAMPLES + N_CELLS);
  for (guint i = 0; i < N_SAMPLES; i++)
    digest->starts[1 + (digest->keys[flow_mix_u64(i) % digest->count] << digest->spare_bits >> (64 - CELL_BITS))] +=
        share;
  for (guint cell = 0; cell < N_CELLS; cell++)
    digest->starts[cell + 1] += digest->starts[cell] + share;
}

static void digest_keys(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Digest *digest = data;
  guint spare_bits = digest->spare_bits;
  guint32 *restrict digests = digest->digests;
  for (guint task = 0; flow_tasks_claim(tasks, &task);)
    for (gsize i = (gsize)task * TASK_KEYS, end = MIN(i + TASK_KEYS, digest->count); i < end; i++) {
      guint64 key = digest->keys[i] << spare_bits;
      const guint64 *cell = &digest->starts[key >> (64 - CELL_BITS)];
      digests[i] = (guint32)(cell[0] + ((key << CELL_BITS >> 32) * (cell[1] - cell[0]) >> 32));
    }
}

FlowStorage *flow_digest_keys(const guint64 *keys, gsize count, guint bits, GError **error) {
  FlowStorage *digests = flow_cpu_memory_new((gint64)count, sizeof(guint32), error);
  if (!digests)
    return NULL;
  g_autofree Digest *digest = g_new(Digest, 1);
  *digest = (Digest){keys, count, 64 - bits, .digests = (guint32 *)digests->data};
  share_out(digest);
  flow_threads_run(digest_keys, digest, (guint)((count - 1) / TASK_KEYS + 1), (double)count);
  return digests;
}
