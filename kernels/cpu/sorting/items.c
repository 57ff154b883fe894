/* Items that fit in the cache are sorted by radix, lowest digit first, over only the range that their keys have. More
 * are first dealt into buckets that do fit. That range is cut into many equal cells, and neighbouring cells share a
 * bucket until it is full, so buckets are about equal even for floats, which crowd into a few exponents. */
#include "kernels/cpu/sorting/items.h"

#include "kernels/cpu/memory.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/threads.h"

enum {
  GROUP = 8,
  AHEAD = 16, /* items in a bucket */
  FEW_ITEMS = 32,
  STACKED_ITEMS = 256,
  BLOCK_ITEMS = 1024, /* are read at a time */
  BUCKET_ITEMS = 1 << 14,
  CACHED_ITEMS = 1 << 16,
  MOST_BUCKETS = 1024, /* about: each is a stream of writes */
  MOST_DIGIT_BITS = 11,
  MOST_CELL_BITS = 16,
};

typedef struct {
  guint32 low, high;
} Range;

static const Range no_keys = {G_MAXUINT32, 0};

static Range widen(Range range, const guint64 *items, gsize count) {
  for (gsize i = 0; i < count; i++) {
    guint32 key = flow_item_key(items[i]);
    range = (Range){MIN(range.low, key), MAX(range.high, key)};
  }
  return range;
}

/* In the cache */

/* An item's place is the number of lesser ones. There is no branch to guess wrong. */
static void sort_few(const guint64 *items, gsize count, guint64 *sorted) {
  for (gsize i = 0; i < count; i++) {
    gsize place = 0;
    for (gsize other = 0; other < count; other++)
      place += items[other] < items[i];
    sorted[place] = items[i];
  }
}

/* Some bits of an item less `base`. */
typedef struct {
  guint64 base, mask;
  guint shift;
} Digit;

static inline gsize digit_of(guint64 item, Digit digit) {
  return (item - digit.base) >> digit.shift & digit.mask;
}

/* A load may have to wait until the addresses of all earlier stores are known. So these two take items in groups, and
 * do all of a group's loads first. */
static inline void count_digits(const guint64 *items, gsize count, Digit digit, guint32 *counts) {
  gsize first = 0;
  for (; first + GROUP <= count; first += GROUP) {
    gsize digits[GROUP];
    for (gsize i = 0; i < GROUP; i++)
      digits[i] = digit_of(items[first + i], digit);
    atomic_signal_fence(memory_order_seq_cst);
    for (gsize i = 0; i < GROUP; i++)
      counts[digits[i]]++;
  }
  for (; first < count; first++)
    counts[digit_of(items[first], digit)]++;
}

/* Moves each item to the next of the `places` of its digit or, if there are `buckets`, of its digit's bucket. */
static inline __attribute__((always_inline)) void move_items(const guint64 *items, gsize count, Digit digit,
                                                             const guint16 *buckets, guint32 *places, guint64 *target) {
  gsize first = 0;
  for (; first + GROUP <= count; first += GROUP) {
    gsize found[GROUP];
    for (gsize i = 0; i < GROUP; i++)
      found[i] = buckets ? buckets[digit_of(items[first + i], digit)] : digit_of(items[first + i], digit);
    atomic_signal_fence(memory_order_seq_cst);
    for (gsize i = 0; i < GROUP; i++)
      found[i] = places[found[i]]++;
    atomic_signal_fence(memory_order_seq_cst);
    for (gsize i = 0; i < GROUP; i++) {
      target[found[i]] = items[first + i];
      if (buckets)
        __builtin_prefetch(&target[found[i] + AHEAD], 1);
    }
  }
  for (; first < count; first++) {
    gsize found = digit_of(items[first], digit);
    target[places[buckets ? buckets[found] : found]++] = items[first];
  }
}

static void sort_by_digit(const guint64 *restrict items, gsize count, Digit digit, guint64 *restrict sorted) {
  guint32 places[1 << MOST_DIGIT_BITS];
  memset(places, 0, (digit.mask + 1) * sizeof *places);
  count_digits(items, count, digit, places);
  guint32 place = 0;
  for (gsize value = 0; value <= digit.mask; value++) {
    guint32 equal = places[value];
    places[value] = place;
    place += equal;
  }
  move_items(items, count, digit, NULL, places, sorted);
}

/* For items that are nearly in order. It gives up after `most_moves`, and leaves equal keys in their order. */
static gboolean insert(guint64 *items, gsize count, gsize most_moves) {
  for (gsize i = 1, moves = 0; i < count; i++) {
    guint64 item = items[i];
    if (G_LIKELY(items[i - 1] < item))
      continue;
    gsize place = i;
    for (; place > 0 && items[place - 1] > item; place--)
      items[place] = items[place - 1];
    items[place] = item;
    moves += i - place;
    if (moves > most_moves)
      return FALSE;
  }
  return TRUE;
}

/* Sorts by `bits` bits of the keys from bit `low`, and leaves the items in `both[0]`. */
static void sort_by_bits(guint64 *both[2], gsize count, guint64 base, guint low, guint bits) {
  guint widest = CLAMP(g_bit_storage(count) - 1, 6, MOST_DIGIT_BITS);
  guint passes = (bits - 1) / widest + 1;
  guint width = (bits - 1) / passes + 1;
  for (guint pass = 0; pass < passes; pass++) {
    guint64 *sorted = both[1];
    sort_by_digit(both[0], count, (Digit){base, (1U << width) - 1, 32 + low + pass * width}, sorted);
    both[1] = both[0];
    both[0] = sorted;
  }
}

/* Returns whichever of the two arrays holds the result. */
static guint64 *sort_cached(guint64 *items, gsize count, guint64 *spare) {
  if (count <= FEW_ITEMS) {
    sort_few(items, count, spare);
    return spare;
  }
  Range range = widen(no_keys, items, count);
  if (range.low == range.high)
    return items;
  guint64 *both[] = {items, spare};
  guint64 base = flow_item(range.low, 0);
  guint bits = g_bit_storage(range.high - range.low);
  /* Two digits tell most keys apart, unless they are bunched. */
  guint leading = 2 * CLAMP(g_bit_storage(count) - 1, 6, MOST_DIGIT_BITS);
  if (bits > leading) {
    sort_by_bits(both, count, base, bits - leading, leading);
    if (insert(both[0], count, 2 * count))
      return both[0];
  }
  sort_by_bits(both, count, base, 0, bits);
  return both[0];
}

/* Dealing */

/* Items of a sort, from place `first` on. */
typedef struct {
  const FlowItemSort *sort;
  gsize first, count;
  guint64 *items; /* NULL if they have still to be read */
} Part;

typedef struct {
  Part part;
  guint n_slices;
  Range *ranges; /* of each slice */
  guint32 low;
  guint shift, n_cells, n_buckets;
  guint32 *counts;  /* for each slice: of each cell, and later the next place in each bucket */
  guint16 *buckets; /* of each cell */
  guint32 *starts;  /* of each bucket */
  guint64 *dealt;
  atomic_bool has_failed;
} Deal;

typedef void (*Visit)(const Deal *deal, guint slice, const guint64 *items, gsize count);

typedef struct {
  const Deal *deal;
  Visit visit;
} Visiting;

static void visit_slices(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Visiting *visiting = data;
  const Deal *deal = visiting->deal;
  const Part *part = &deal->part;
  guint64 block[BLOCK_ITEMS];
  for (guint slice = 0; flow_tasks_claim(tasks, &slice);) {
    gsize end = part->count * (slice + 1) / deal->n_slices;
    for (gsize first = part->count * slice / deal->n_slices; first < end; first += BLOCK_ITEMS) {
      gsize count = MIN(end - first, BLOCK_ITEMS);
      if (!part->items)
        part->sort->read(part->sort, first, count, block);
      visiting->visit(deal, slice, part->items ? part->items + first : block, count);
    }
  }
}

static void visit_items(const Deal *deal, Visit visit) {
  flow_threads_run(visit_slices, &(Visiting){deal, visit}, deal->n_slices, (double)deal->part.count);
}

static void find_range(const Deal *deal, guint slice, const guint64 *items, gsize count) {
  deal->ranges[slice] = widen(deal->ranges[slice], items, count);
}

static guint32 *counts_of(const Deal *deal, guint slice) {
  return deal->counts + (gsize)slice * deal->n_cells;
}

static Digit cell_of(const Deal *deal) {
  return (Digit){flow_item(deal->low, 0), G_MAXUINT64, 32 + deal->shift};
}

static void count_cells(const Deal *deal, guint slice, const guint64 *items, gsize count) {
  count_digits(items, count, cell_of(deal), counts_of(deal, slice));
}

static void deal_items(const Deal *deal, guint slice, const guint64 *items, gsize count) {
  move_items(items, count, cell_of(deal), deal->buckets, counts_of(deal, slice), deal->dealt);
}

/* FALSE if all keys are equal. */
static gboolean plan_cells(Deal *deal) {
  g_autofree Range *ranges = g_new(Range, deal->n_slices);
  for (guint slice = 0; slice < deal->n_slices; slice++)
    ranges[slice] = no_keys;
  deal->ranges = ranges;
  visit_items(deal, find_range);
  deal->ranges = NULL;
  Range all = no_keys;
  for (guint slice = 0; slice < deal->n_slices; slice++)
    all = (Range){MIN(all.low, ranges[slice].low), MAX(all.high, ranges[slice].high)};
  guint bits = g_bit_storage(all.high - all.low);
  guint cell_bits = MIN(g_bit_storage(deal->part.count) - 8, MOST_CELL_BITS);
  deal->low = all.low;
  deal->shift = bits - MIN(bits, cell_bits);
  deal->n_cells = ((all.high - all.low) >> deal->shift) + 1;
  return all.low < all.high;
}

/* A bucket that is too full has a single cell, and so a narrower range. */
static void plan_buckets(Deal *deal) {
  gsize full = MAX(deal->part.count / MOST_BUCKETS, BUCKET_ITEMS);
  g_autofree guint32 *totals = g_new0(guint32, deal->n_cells);
  for (guint slice = 0; slice < deal->n_slices; slice++)
    for (guint cell = 0; cell < deal->n_cells; cell++)
      totals[cell] += counts_of(deal, slice)[cell];
  guint32 place = 0;
  for (guint cell = 0; cell < deal->n_cells; place += totals[cell++]) {
    guint32 start = deal->n_buckets > 0 ? deal->starts[deal->n_buckets - 1] : 0;
    if (cell == 0 || (totals[cell] > 0 && place - start + totals[cell] > full))
      deal->starts[deal->n_buckets++] = place;
    deal->buckets[cell] = (guint16)(deal->n_buckets - 1);
  }
  deal->starts[deal->n_buckets] = place;

  g_autofree guint32 *next = g_memdup2(deal->starts, deal->n_buckets * sizeof *next);
  for (guint slice = 0; slice < deal->n_slices; slice++) {
    guint32 *counts = counts_of(deal, slice);
    memcpy(totals, next, deal->n_buckets * sizeof *next);
    for (guint cell = 0; cell < deal->n_cells; cell++)
      next[deal->buckets[cell]] += counts[cell];
    memcpy(counts, totals, deal->n_buckets * sizeof *next);
  }
}

static gboolean sort_large(Part part);

static void sort_buckets(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Deal *deal = data;
  const FlowItemSort *sort = deal->part.sort;
  g_autoptr(FlowStorage) spare = flow_cpu_memory_new(CACHED_ITEMS, sizeof(guint64), NULL);
  for (guint bucket = 0; flow_tasks_claim(tasks, &bucket);) {
    guint32 start = deal->starts[bucket];
    Part part = {sort, deal->part.first + start, deal->starts[bucket + 1] - start, deal->dealt + start};
    gboolean ok = part.count > CACHED_ITEMS
                      ? sort_large(part)
                      : spare && sort->write(sort, part.first, part.count,
                                             sort_cached(part.items, part.count, (guint64 *)spare->data));
    if (!ok) {
      deal->has_failed = TRUE;
      flow_tasks_cancel(tasks);
    }
  }
}

static gboolean sort_large(Part part) {
  /* More slices than threads, so that a thread that is held up delays the others less. */
  Deal deal = {part, .n_slices = (guint)MIN(part.count / CACHED_ITEMS, 3 * (gsize)flow_processor()->threads)};
  gboolean has_order = plan_cells(&deal);
  if (!has_order && part.items)
    return part.sort->write(part.sort, part.first, part.count, part.items);
  g_autoptr(FlowStorage) dealt = flow_cpu_memory_new((gint64)part.count + AHEAD, sizeof(guint64), NULL);
  if (!dealt)
    return FALSE;
  g_autofree guint32 *counts = g_new0(guint32, (gsize)deal.n_slices * deal.n_cells);
  g_autofree guint16 *buckets = g_new(guint16, deal.n_cells);
  g_autofree guint32 *starts = g_new(guint32, deal.n_cells + 1);
  deal.dealt = (guint64 *)dealt->data;
  deal.counts = counts;
  deal.buckets = buckets;
  deal.starts = starts;
  visit_items(&deal, count_cells);
  plan_buckets(&deal);
  visit_items(&deal, deal_items);
  flow_threads_run(sort_buckets, &deal, deal.n_buckets, 5.0 * (double)part.count);
  return !deal.has_failed;
}

gboolean flow_items_sort(const FlowItemSort *sort) {
  gsize count = sort->count;
  if (count > CACHED_ITEMS)
    return sort_large((Part){sort, .count = count});
  guint64 few[2 * STACKED_ITEMS];
  g_autoptr(FlowStorage) many = NULL;
  if (count > STACKED_ITEMS) {
    many = flow_cpu_memory_new(2 * (gint64)count, sizeof(guint64), NULL);
    if (!many)
      return FALSE;
  }
  guint64 *items = many ? (guint64 *)many->data : few;
  sort->read(sort, 0, count, items);
  return sort->write(sort, 0, count, sort_cached(items, count, items + count));
}
