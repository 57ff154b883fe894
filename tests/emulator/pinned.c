#include "tests/emulator/pinned.h"

#include "tests/emulator/queues.h"

/* Addresses are inverted, so that LeakSanitizer still finds a block that the product has lost. */
typedef struct {
  guintptr inverted_start;
  gsize size;
} Pinned;

static GArray *blocks;
static GHashTable *writers; /* from an inverted address to the `place` of the last work that wrote it */

CUresult cuMemHostAlloc(void **pp, size_t bytesize, G_GNUC_UNUSED unsigned Flags) {
  BEGIN_CALL(CUDA_ERROR_OUT_OF_MEMORY);
  if (!blocks) {
    blocks = g_array_new(FALSE, FALSE, sizeof(Pinned));
    writers = g_hash_table_new(NULL, NULL);
  }
  *pp = memset(g_malloc(bytesize), POISON, bytesize);
  g_array_append_vals(blocks, &(Pinned){~(guintptr)*pp, bytesize}, 1);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
  BEGIN_RELEASE();
  guint place = 0;
  while (blocks && place < blocks->len && g_array_index(blocks, Pinned, place).inverted_start != ~(guintptr)p)
    place++;
  if (!blocks || place == blocks->len)
    fault("Pinned memory was freed twice, or never allocated.");
  g_array_remove_index_fast(blocks, place);
  run_context(NULL);
  g_free(p);
  return call.result;
}

gsize count_pinned_from(guintptr address) {
  for (guint i = 0; blocks && i < blocks->len; i++) {
    const Pinned *block = &g_array_index(blocks, Pinned, i);
    if (address - ~block->inverted_start < block->size)
      return ~block->inverted_start + block->size - address;
  }
  return 0;
}

gboolean is_pinned(guintptr address, gsize size) {
  return count_pinned_from(address) >= MAX(size, 1);
}

void check_pinned_write(guintptr address) {
  if (GPOINTER_TO_SIZE(g_hash_table_lookup(writers, (gpointer)~address)) > running_work->place)
    fault("%s writes pinned memory that later work has been given.", running_work->name);
  g_hash_table_insert(writers, (gpointer)~address, GSIZE_TO_POINTER(running_work->place));
}
