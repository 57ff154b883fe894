/* A hash table of a reduction's records, for one thread at a time. The records are dense and in order of arrival, so
 * growing hashes nothing again. */
#pragma once

#include "common/batch/budget.h"
#include "kernels/cpu/vector.h"

G_BEGIN_DECLS

/* A new one has the first three fields set, and the rest zero. */
typedef struct {
  guint n_key_words, n_words;
  guint slots_per_record; /* at least: 2 saves memory, and more saves mispredicted probes */
  flow_u64 *records;
  gsize count, capacity;
  guint64 *slots; /* 0, or the high half of a key's hash above 1 + its record's number */
  guint slot_bits;
  flow_u64 **shortcuts; /* NULL, or a cache of the records that were last looked for */
  guint pause, paused;  /* in calls: between tries of the shortcuts, and until the next */
  FlowCharge charge;
} FlowCpuTable;

/* Key number i is the words from `words[places[i] * stride]`. There is at most a block of them. */
typedef struct {
  const flow_u64 *words;
  gsize stride;
  const guint32 *places;
  gsize count;
} FlowCpuKeys;

/* A table uses only the high half. */
static inline guint64 flow_cpu_table_hash(const flow_u64 *key, guint n_words) {
  guint64 hash = 0;
  for (guint word = 0; word < n_words; word++)
    hash = flow_mix_u64(hash ^ key[word]);
  return hash;
}

/* Finds each key's record, or adds one whose states are zero. The addresses are valid until the next call. FALSE if
 * there is no memory, in which case nothing is added. */
gboolean flow_cpu_table_locate(FlowCpuTable *table, const FlowCpuKeys *keys, flow_u64 **records);
/* Forgets the records, but keeps their memory. */
void flow_cpu_table_empty(FlowCpuTable *table);
/* Frees the memory too. The table can be used again. */
void flow_cpu_table_clear(FlowCpuTable *table);

G_END_DECLS
