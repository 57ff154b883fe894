/* The key of a keyed reduction. Every kernel that shares a table must hash alike. */
#pragma once

struct Key {
  flow_u64 words[FLOW_KEY_WORDS];
};

FLOW_INLINE flow_u32 hash_key(const Key &key) {
  flow_u64 hash = 0;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++) {
    hash = (hash ^ key.words[word]) * 0x9e3779b97f4a7c15ULL;
    hash ^= hash >> 32;
  }
  return (flow_u32)(hash * 0xbf58476d1ce4e5b9ULL >> 32);
}

/* Multiplying by the golden ratio keeps keys that follow each other apart, in the high bits. It can crowd others. */
FLOW_INLINE flow_u32 quick_hash(const Key &key) {
  flow_u32 hash = 0;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++) {
    /* Given a shift and a cast, the compiler would multiply in 64 bits. */
    const flow_f64 halves = flow_f64_from_bits(key.words[word]);
    hash = (hash + (flow_u32)__double2loint(halves) + (flow_u32)__double2hiint(halves) * 0x85ebca6bU) * 0x9e3779b9U;
  }
  return hash;
}

/* `words` may be volatile. */
template <typename Word> FLOW_INLINE bool key_equals(const Key &key, Word *words, int step = 1) {
  bool equal = true;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++)
    equal &= words[word * step] == key.words[word];
  return equal;
}

template <typename Row> FLOW_INLINE Key key_of(const Row &row) {
#define WORD(root) (flow_u64) row.root,
  return {{FLOW_KEY_ROOTS(WORD)}};
#undef WORD
}
