/* The words of 32-bit values and of small integers mostly crowd together, so they are bits in pages, which are made as
 * they are needed until there are too many. Other words are hashed.
 *
 * A hash is a bijection, so only that is kept. Its highest bits choose a part, which is a table with open addressing
 * and a lock. A worker gathers hashes by part, and enters many at once, so that their misses of the cache overlap. It
 * passes over those that it has met lately, so few distinct words take no locks. */
#include "kernels/cpu/counting/word-set.h"

#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/processor.h"

#include <stdatomic.h>

enum {
  MOST_PART_BITS = 7,
  GATHERED = 256, /* for a part */
  PREFETCHED = 24,
  RECENT = 1 << 11,
  LONGEST_PAUSE = 64, /* in blocks */
  PAGE_BITS = 15,
  N_PAGES = 2 << (32 - PAGE_BITS), /* for the words from 0, and those around the order of the i64 0 */
  MOST_PAGES = 1 << 14,
  LEAST_PAGED_ROWS = 1 << 16, /* in the first view; fewer are hashed sooner than pages are made */
};

typedef struct {
  _Atomic guint64 words[(1 << PAGE_BITS) / 64];
} Page;

/* Stands for each page that was refused, so that a word is always in the same place. */
static Page no_page;

typedef struct {
  _Alignas(FLOW_CACHE_LINE) GMutex lock;
  guint64 *slots; /* 0 is empty */
  guint slot_bits;
  gsize count;
} Part;

typedef struct {
  gsize bits_set;
  gboolean has_zero; /* as a hash */
  guint paused;      /* blocks until `recent` is tried again */
  guint64 recent[RECENT];
  guint sizes[1 << MOST_PART_BITS];
  guint64 gathered[][GATHERED];
} Worker;

typedef struct {
  FlowWordSet base;
  guint part_bits;
  Page *_Atomic *pages; /* NULL if every word is hashed */
  atomic_uint n_pages;
  FlowCharge charge;
  Part parts[1 << MOST_PART_BITS];
  Worker *workers[];
} Set;

FlowWordSet *flow_cpu_set_new(FlowStream *stream) {
  guint n_workers = flow_processor()->threads;
  Set *set = g_aligned_alloc0(1, sizeof *set + n_workers * sizeof(Worker *), FLOW_CACHE_LINE);
  set->base.stream = stream;
  /* Enough that workers seldom want the same one, but few enough that they soon fill huge pages. */
  set->part_bits = MIN(g_bit_storage(8 * n_workers - 1), MOST_PART_BITS);
  for (guint part = 0; part < 1U << set->part_bits; part++)
    g_mutex_init(&set->parts[part].lock);
  return &set->base;
}

void flow_cpu_set_free(FlowWordSet *base) {
  Set *set = (Set *)base;
  for (guint part = 0; part < 1U << set->part_bits; part++) {
    g_mutex_clear(&set->parts[part].lock);
    flow_cpu_memory_give_back(set->parts[part].slots, sizeof(guint64) << set->parts[part].slot_bits);
  }
  for (guint worker = 0; worker < flow_processor()->threads; worker++)
    g_free(set->workers[worker]);
  for (gsize page = 0; set->pages && page < N_PAGES; page++)
    if (set->pages[page] && set->pages[page] != &no_page)
      g_free(set->pages[page]);
  g_free((gpointer)set->pages);
  flow_charge_clear(&set->charge);
  g_aligned_free(set);
}

/* Pages */

static Page *make_page(Set *set, gsize number) {
  Page *page = atomic_load(&set->n_pages) < MOST_PAGES ? g_try_new0(Page, 1) : NULL;
  Page *found = NULL;
  if (!atomic_compare_exchange_strong(&set->pages[number], &found, page ? page : &no_page)) {
    g_free(page);
    return found;
  }
  atomic_fetch_add(&set->n_pages, page != NULL);
  return page ? page : &no_page;
}

/* NULL if the word is to be hashed. */
FLOW_INLINE _Atomic guint64 *find_bits(Set *set, guint64 word) {
  guint64 place = word >> 32 ? word - ((guint64)1 << 63) + ((guint64)3 << 31) : word;
  if (place >> 32 != (word >> 32 != 0))
    return NULL;
  Page *page = atomic_load_explicit(&set->pages[place >> PAGE_BITS], memory_order_acquire);
  page = G_LIKELY(page) ? page : make_page(set, place >> PAGE_BITS);
  return page == &no_page ? NULL : &page->words[place / 64 % G_N_ELEMENTS(page->words)];
}

/* Leaves the words that have no page, and returns their number. */
static gsize set_bits(Set *set, Worker *worker, guint64 *words, gsize count) {
  _Atomic guint64 *places[FLOW_BLOCK_ROWS];
  guint64 bits[FLOW_BLOCK_ROWS];
  gsize n_paged = 0;
  gsize n_left = 0;
  for (gsize i = 0; i < count; i++) {
    _Atomic guint64 *place = find_bits(set, words[i]);
    if (place) {
      __builtin_prefetch((const void *)place);
      places[n_paged] = place;
      bits[n_paged++] = (guint64)1 << words[i] % 64;
    } else {
      words[n_left++] = words[i];
    }
  }
  for (gsize i = 0; i < n_paged; i++)
    if (!(atomic_load_explicit(places[i], memory_order_relaxed) & bits[i]))
      worker->bits_set += !(atomic_fetch_or_explicit(places[i], bits[i], memory_order_relaxed) & bits[i]);
  return n_left;
}

/* Hashes */

/* By the next highest bits, so that growing reads and writes in order. */
FLOW_INLINE gsize home_slot(guint64 hash, guint part_bits, guint slot_bits) {
  return hash << part_bits >> (64 - slot_bits);
}

/* Returns whether it is new. */
FLOW_INLINE gboolean enter(guint64 *slots, guint part_bits, guint slot_bits, guint64 hash) {
  gsize slot = home_slot(hash, part_bits, slot_bits);
  /* One test for both ends of the search, since which it will be cannot be predicted. */
  while (MIN(slots[slot], slots[slot] ^ hash) != 0)
    slot = (slot + 1) & (((gsize)1 << slot_bits) - 1);
  gboolean is_new = slots[slot] == 0;
  slots[slot] = hash;
  return is_new;
}

/* A table is at most two thirds full. */
static gboolean reserve(Part *part, guint part_bits, gsize count) {
  guint bits = g_bit_storage(count + count / 2);
  if (bits <= part->slot_bits)
    return TRUE;
  guint64 *slots = flow_cpu_memory_take_zeros(sizeof *slots << bits);
  if (!slots)
    return FALSE;
  gsize n_old = 0;
  for (gsize slot = 0; part->slots && slot < (gsize)1 << part->slot_bits; slot++) {
    part->slots[n_old] = part->slots[slot];
    n_old += part->slots[n_old] != 0;
  }
  for (gsize old = 0; old < n_old; old++)
    enter(slots, part_bits, bits, part->slots[old]);
  flow_cpu_memory_give_back(part->slots, sizeof *slots << part->slot_bits);
  part->slots = slots;
  part->slot_bits = bits;
  return TRUE;
}

static gboolean enter_gathered(Set *set, Worker *worker, guint index) {
  Part *part = &set->parts[index];
  const guint64 *hashes = worker->gathered[index];
  gsize size = worker->sizes[index];
  worker->sizes[index] = 0;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&part->lock);
  guint part_bits = set->part_bits;
  if (!reserve(part, part_bits, part->count + GATHERED))
    return FALSE;
  guint64 *slots = part->slots;
  guint slot_bits = part->slot_bits;
  gsize count = part->count;
  for (gsize i = 0; i < size + PREFETCHED; i++) {
    if (i < size)
      __builtin_prefetch(&slots[home_slot(hashes[i], part_bits, slot_bits)], 1);
    if (i >= PREFETCHED)
      count += enter(slots, part_bits, slot_bits, hashes[i - PREFETCHED]);
  }
  part->count = count;
  return TRUE;
}

/* Leaves the hashes that are not among the recent ones, and returns their number. */
static gsize drop_recent(Worker *worker, guint64 *hashes, gsize count) {
  if (worker->paused > 0) {
    worker->paused--;
    return count;
  }
  gsize n_left = 0;
  for (gsize i = 0; i < count; i++) {
    guint64 hash = hashes[i];
    hashes[n_left] = hash;
    n_left += worker->recent[hash % RECENT] != hash;
    worker->recent[hash % RECENT] = hash;
  }
  worker->paused = n_left > count - count / 8 ? LONGEST_PAUSE : 0;
  return n_left;
}

static gboolean hash_words(Set *set, Worker *worker, guint64 *words, gsize count) {
  gsize n_hashes = 0;
  for (gsize i = 0; i < count; i++) {
    guint64 hash = flow_mix_u64(words[i]);
    if (G_LIKELY(hash != 0))
      words[n_hashes++] = hash;
    else
      worker->has_zero = TRUE;
  }
  n_hashes = drop_recent(worker, words, n_hashes);
  for (gsize i = 0, shift = 64 - set->part_bits; i < n_hashes; i++) {
    guint part = (guint)(words[i] >> shift);
    worker->gathered[part][worker->sizes[part]++] = words[i];
    if (worker->sizes[part] == GATHERED && !enter_gathered(set, worker, part))
      return FALSE;
  }
  return TRUE;
}

/* Rows in */

static gboolean add_block(gpointer data, const FlowBlock *block) {
  Set *set = data;
  if (!set->workers[block->worker])
    set->workers[block->worker] = g_malloc0(sizeof(Worker) + (sizeof(guint64[GATHERED]) << set->part_bits));
  Worker *worker = set->workers[block->worker];
  guint64 kept[FLOW_BLOCK_STRIPS] = {0};
  guint64 words[FLOW_BLOCK_ROWS];
  flow_vector_to_bits(kept, block->roots[FLOW_ROOT_PREDICATE], block->rows);
  flow_processor()->compress(words, block->roots[FLOW_ROOT_KEY(0)], sizeof *words, kept);
  gsize count = 0;
  for (gsize strip = 0; strip < FLOW_BLOCK_STRIPS; strip++)
    count += (gsize)__builtin_popcountll(kept[strip]);
  return hash_words(set, worker, words, set->pages ? set_bits(set, worker, words, count) : count);
}

static gboolean enter_the_rest(Set *set, Worker *worker) {
  for (guint part = 0; part < 1U << set->part_bits; part++)
    if (worker->sizes[part] > 0 && !enter_gathered(set, worker, part))
      return FALSE;
  return TRUE;
}

gboolean flow_cpu_set_add(FlowWordSet *base, const FlowView *view, GError **error) {
  Set *set = (Set *)base;
  gint64 began = flow_stats_clock();
  if (!set->pages && base->count == 0 && view->rows >= LEAST_PAGED_ROWS)
    set->pages = g_malloc0_n(N_PAGES, sizeof(Page *));
  gboolean is_added = flow_pass_run(base->stream, &(FlowPass){view, FLOW_ROOT_PREDICATE, 2, NULL, add_block, set, 5});
  gboolean has_zero = FALSE;
  base->count = 0;
  for (guint index = 0; index < flow_processor()->threads; index++) {
    Worker *worker = set->workers[index];
    if (!worker)
      continue;
    is_added = is_added && enter_the_rest(set, worker);
    has_zero = has_zero || worker->has_zero;
    base->count += (gint64)worker->bits_set;
  }
  base->count += has_zero;
  guint64 bytes = set->n_pages * sizeof(Page);
  for (guint part = 0; part < 1U << set->part_bits; part++) {
    base->count += (gint64)set->parts[part].count;
    bytes += sizeof(guint64) << set->parts[part].slot_bits;
  }
  flow_charge_set(&set->charge, NULL, bytes);
  flow_pass_report(base->stream, "distinct", view->trail, view->rows, began);
  return is_added ||
         flow_fail(error, FLOW_ERROR_MEMORY,
                   "Out of host memory for count_distinct, after %" G_GINT64_FORMAT " distinct values.", base->count);
}
