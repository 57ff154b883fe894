#include "kernels/cpu/table.h"

#include "kernels/cpu/memory.h"

enum {
  LEAST_SLOT_BITS = 4,
  MOST_SLOT_BITS = 32, /* a slot holds no more of the hash */
  CACHED_RECORDS = 4096,
  SHORTCUT_BITS = 12,
  LONGEST_PAUSE = 256, /* in calls */
};

#define NUMBER_MASK ((guint64)G_MAXUINT32)
#define SHORTCUT_BYTES (sizeof(flow_u64 *) << SHORTCUT_BITS)

static void free_slots(FlowCpuTable *table) {
  flow_cpu_memory_give_back(g_steal_pointer(&table->slots), sizeof *table->slots << table->slot_bits);
}

static void free_shortcuts(FlowCpuTable *table) {
  flow_cpu_memory_give_back(g_steal_pointer(&table->shortcuts), SHORTCUT_BYTES);
}

/* The shortcuts point into them. */
static void free_records(FlowCpuTable *table) {
  flow_cpu_memory_give_back(g_steal_pointer(&table->records), table->capacity * table->n_words * sizeof(flow_u64));
  free_shortcuts(table);
}

static gboolean grow_slots(FlowCpuTable *table, guint bits) {
  gsize mask = ((gsize)1 << bits) - 1;
  guint64 *slots = flow_cpu_memory_take_zeros(sizeof *slots << bits);
  if (!slots)
    return FALSE;
  for (gsize old = 0; table->slots && old < (gsize)1 << table->slot_bits; old++) {
    guint64 entry = table->slots[old];
    if (!entry)
      continue;
    gsize slot = entry >> (64 - bits);
    while (slots[slot])
      slot = (slot + 1) & mask;
    slots[slot] = entry;
  }
  free_slots(table);
  table->slots = slots;
  table->slot_bits = bits;
  return TRUE;
}

static gboolean reserve(FlowCpuTable *table, gsize count) {
  if (count <= table->capacity)
    return TRUE;
  guint bits = MAX(g_bit_storage(count * table->slots_per_record - 1), LEAST_SLOT_BITS);
  gsize capacity = ((gsize)1 << bits) / table->slots_per_record;
  gsize record_size = table->n_words * sizeof(flow_u64);
  flow_u64 *records = bits <= MOST_SLOT_BITS ? flow_cpu_memory_take(capacity * record_size) : NULL;
  if (!records || !grow_slots(table, bits)) {
    flow_cpu_memory_give_back(records, capacity * record_size);
    return FALSE;
  }
  if (table->count > 0)
    memcpy(records, table->records, table->count * record_size);
  free_records(table);
  table->records = records;
  table->capacity = capacity;
  flow_charge_set(&table->charge, NULL, capacity * record_size + (sizeof *table->slots << bits));
  return TRUE;
}

FLOW_INLINE gboolean keys_equal(const flow_u64 *a, const flow_u64 *b, guint n_key_words) {
  flow_u64 difference = 0;
  for (guint word = 0; word < n_key_words; word++)
    difference |= a[word] ^ b[word];
  return difference == 0;
}

FLOW_INLINE flow_u64 *record_of(const FlowCpuTable *table, guint64 entry) {
  return table->records + ((entry & NUMBER_MASK) - 1) * table->n_words;
}

FLOW_INLINE gsize home_slot(const FlowCpuTable *table, guint64 hash) {
  return hash >> (64 - table->slot_bits);
}

FLOW_INLINE gsize next_slot(const FlowCpuTable *table, gsize slot) {
  return (slot + 1) & (((gsize)1 << table->slot_bits) - 1);
}

/* The first slot from `slot` that is empty or has the hash. */
FLOW_INLINE gsize probe(const FlowCpuTable *table, gsize slot, guint64 hash) {
  while (G_UNLIKELY((table->slots[slot] ^ hash) > NUMBER_MASK) && table->slots[slot])
    slot = next_slot(table, slot);
  return slot;
}

/* The key is in none of the slots between its home and `slot`. */
FLOW_INLINE flow_u64 *find_or_add(FlowCpuTable *table, gsize slot, const flow_u64 *key, guint64 hash,
                                  guint n_key_words) {
  for (slot = probe(table, slot, hash); table->slots[slot]; slot = probe(table, next_slot(table, slot), hash)) {
    flow_u64 *record = record_of(table, table->slots[slot]);
    if (G_LIKELY(keys_equal(record, key, n_key_words)))
      return record;
  }
  flow_u64 *record = table->records + table->count++ * table->n_words;
  table->slots[slot] = (hash & ~NUMBER_MASK) | table->count;
  for (guint word = 0; word < table->n_words; word++)
    record[word] = word < n_key_words ? key[word] : 0;
  return record;
}

/* Each stage goes over all the keys, so that their cache misses overlap. */
FLOW_INLINE void locate(FlowCpuTable *shared, FlowCpuKeys keys, flow_u64 **records, guint n_key_words) {
  FlowCpuTable table = *shared; /* a copy that no store can alias stays in registers */
  guint64 hashes[FLOW_BLOCK_ROWS];
  guint32 slots[FLOW_BLOCK_ROWS];
  for (gsize index = 0; index < keys.count; index++) {
    hashes[index] = flow_cpu_table_hash(keys.words + keys.places[index] * keys.stride, n_key_words);
    slots[index] = (guint32)home_slot(&table, hashes[index]);
    __builtin_prefetch(&table.slots[slots[index]]);
  }
  if (table.count > CACHED_RECORDS)
    for (gsize index = 0; index < keys.count; index++) {
      slots[index] = (guint32)probe(&table, slots[index], hashes[index]);
      __builtin_prefetch(record_of(&table, MAX(table.slots[slots[index]], 1)));
    }
  for (gsize index = 0; index < keys.count; index++)
    records[index] =
        find_or_add(&table, slots[index], keys.words + keys.places[index] * keys.stride, hashes[index], n_key_words);
  shared->count = table.count;
}

/* Worth it where many rows have few keys for a while. */
static gboolean tries_shortcuts(FlowCpuTable *table, gsize n_keys) {
  if (table->paused > 0) {
    table->paused--;
    return FALSE;
  }
  if (!table->shortcuts && table->count > 0 && n_keys >= FLOW_BLOCK_ROWS / 4)
    table->shortcuts = flow_cpu_memory_take_zeros(SHORTCUT_BYTES);
  return table->shortcuts != NULL;
}

/* Multiplying by the golden ratio is too weak a hash for the table, but it is quick, and keeps consecutive keys apart.
 */
FLOW_INLINE void locate_by_shortcuts(FlowCpuTable *table, FlowCpuKeys keys, flow_u64 **records, guint n_key_words) {
  flow_u64 **shortcuts = table->shortcuts;
  gsize misses = 0;
  for (gsize index = 0; index < keys.count; index++) {
    const flow_u64 *key = keys.words + keys.places[index] * keys.stride;
    guint64 place = 0;
    for (guint word = 0; word < n_key_words; word++)
      place = (place + key[word]) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    flow_u64 **shortcut = &shortcuts[place >> (64 - SHORTCUT_BITS)];
    if (G_UNLIKELY(!*shortcut || !keys_equal(*shortcut, key, n_key_words))) {
      guint64 hash = flow_cpu_table_hash(key, n_key_words);
      *shortcut = find_or_add(table, home_slot(table, hash), key, hash, n_key_words);
      misses++;
    }
    records[index] = *shortcut;
  }
  table->paused = table->pause = misses > keys.count / 4 ? MIN(2 * table->pause + 1, LONGEST_PAUSE) : 0;
}

FLOW_INLINE void locate_words(FlowCpuTable *table, const FlowCpuKeys *keys, flow_u64 **records, guint n_key_words) {
  if (tries_shortcuts(table, keys->count))
    locate_by_shortcuts(table, *keys, records, n_key_words);
  else
    locate(table, *keys, records, n_key_words);
}

gboolean flow_cpu_table_locate(FlowCpuTable *table, const FlowCpuKeys *keys, flow_u64 **records) {
  if (!reserve(table, table->count + keys->count))
    return FALSE;
  if (table->n_key_words == 1)
    locate_words(table, keys, records, 1);
  else if (table->n_key_words == 2)
    locate_words(table, keys, records, 2);
  else
    locate_words(table, keys, records, table->n_key_words);
  return TRUE;
}

void flow_cpu_table_empty(FlowCpuTable *table) {
  if (table->slots)
    memset(table->slots, 0, sizeof *table->slots << table->slot_bits);
  free_shortcuts(table);
  table->count = 0;
}

void flow_cpu_table_clear(FlowCpuTable *table) {
  free_records(table);
  free_slots(table);
  flow_charge_clear(&table->charge);
  table->count = table->capacity = 0;
}
