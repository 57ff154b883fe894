/* What a scan knows of some rows that follow each other, and how that passes between threads and blocks.
 *
 * The generated text defines FLOW_WORD_ROOTS as X(word, root) for the key and the folds, FLOW_SCAN_FOLDS as X(fold, its
 * first word), and FLOW_WORD_BITS: for each word of a span, 0, 32 or 64, which its value fits in for any rows of one
 * launch. Only those bits are moved. */
#pragma once

#include "common/batch/affine.h"

/* The record of the last run, with the count of runs; the key of the first; and whether a walk has opened. */
constexpr int RUNS = FLOW_SCAN_WORDS;
constexpr int FIRST_KEY = RUNS + 1;
constexpr int HAS_OPENED = FIRST_KEY + FLOW_KEY_WORDS;
constexpr int SPAN_WORDS = HAS_OPENED + 1;
constexpr int WARPS = FLOW_THREADS / WARP;
/* Loops over wide spans stay rolled, or they would take long to compile. */
constexpr int SPAN_UNROLL = SPAN_WORDS <= 12 ? WARP : 1;

struct Span {
  flow_u64 words[SPAN_WORDS];
};

FLOW_INLINE int word_bits(int word) {
  constexpr int bits[SPAN_WORDS] = {FLOW_WORD_BITS};
  return bits[word];
}

/* Tells the compiler again what it lost sight of. */
FLOW_INLINE Span narrow(Span span) {
#pragma unroll
  for (int word = 0; word < SPAN_WORDS; word++)
    span.words[word] = word_bits(word) == 0 ? 0 : word_bits(word) == 32 ? (flow_u32)span.words[word] : span.words[word];
  return span;
}

FLOW_INLINE Span lift(const Row &row) {
  Span span = {};
#define LIFT(word, root) span.words[word] = row.root;
  FLOW_WORD_ROOTS(LIFT)
#undef LIFT
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++)
    span.words[FIRST_KEY + word] = span.words[word];
  span.words[RUNS] = FLOW_KEY_WORDS > 0 && row.root1;
  return narrow(span);
}

/* Whether the first run of `later`, if it has any, goes on from the last of `span`. */
FLOW_INLINE bool continues(const Span &span, const Span &later) {
  bool is_same = span.words[RUNS] != 0;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++)
    is_same &= span.words[word] == later.words[FIRST_KEY + word];
  return is_same || later.words[RUNS] == 0;
}

/* For later rows that are all in the span's last run. */
FLOW_INLINE Span join_folds(Span span, const Span &later) {
#define COMBINE(fold, word) flow_scan_combine((FlowFold)fold, span.words + word, later.words + word);
  FLOW_SCAN_FOLDS(COMBINE)
#undef COMBINE
  return span;
}

FLOW_INLINE Span join(Span span, const Span &later) {
  const flow_u64 new_runs = later.words[RUNS] - (later.words[RUNS] != 0 && continues(span, later));
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++)
    span.words[FIRST_KEY + word] = span.words[RUNS] ? span.words[FIRST_KEY + word] : later.words[FIRST_KEY + word];
  span = join_folds(span, later);
#pragma unroll
  for (int word = 0; word < RUNS; word++)
    span.words[word] = FLOW_KEY_WORDS > 0 && new_runs ? later.words[word] : span.words[word];
  span.words[RUNS] += new_runs;
  return FLOW_HAS_LANES && later.words[HAS_OPENED] ? later : span;
}

FLOW_INLINE Span shuffle(const Span &span, int lane) {
  Span other;
#pragma unroll
  for (int word = 0; word < SPAN_WORDS; word++)
    other.words[word] = word_bits(word) == 0    ? 0
                        : word_bits(word) == 32 ? __shfl_sync(ALL_LANES, (flow_u32)span.words[word], lane)
                                                : __shfl_sync(ALL_LANES, span.words[word], lane);
  return other;
}

/* For a span that may include the carry, and so need all its bits. */
FLOW_INLINE Span shuffle_whole(Span span, int lane) {
#pragma unroll
  for (int word = 0; word < HAS_OPENED; word++)
    span.words[word] = __shfl_sync(ALL_LANES, span.words[word], lane);
  return span;
}

/* Each lane's span joined to those of the lanes before it, or with a `direction` of -1 after it, in a fixed tree. Only
 * the first `lanes` in that direction get a result. */
template <int direction = 1> FLOW_INLINE Span scan_warp(Span span, int lanes = WARP) {
  const int lane = threadIdx.x % WARP;
#pragma unroll SPAN_UNROLL
  for (int distance = 1; distance < lanes; distance *= 2) {
    const int source = lane - direction * distance;
    const Span other = shuffle(span, source);
    if (source >= 0 && source < WARP)
      span = join(other, span);
  }
  return span;
}

/* The span of the lane before, or none. */
template <int direction = 1> FLOW_INLINE Span shift_warp(const Span &span) {
  const int source = (int)(threadIdx.x % WARP) - direction;
  const Span other = shuffle(span, source);
  return source >= 0 && source < WARP ? other : Span{};
}

/* A cell in device memory passes a span to other blocks. Each of its words has 32 bits of the span below the launch's
 * mark, so a reader needs no fence, and one trip to memory. */
constexpr int CELL_WORDS = 2 * SPAN_WORDS;

template <typename Visit> FLOW_INLINE void visit_halves(Visit visit) {
  int place = 0;
#pragma unroll
  for (int half = 0; half < CELL_WORDS; half++)
    if (half % 2 * 32 < word_bits(half / 2))
      visit(place++, half / 2, half % 2 * 32);
}

FLOW_INLINE void publish(const FlowScanLaunch &launch, flow_i64 cell, const Span &span) {
  volatile flow_u64 *words = launch.cells + cell * CELL_WORDS;
  visit_halves([&](int place, int word, int shift) {
    words[place] = (flow_u64)launch.mark << 32 | (flow_u32)(span.words[word] >> shift);
  });
}

/* Waits for a block of a lower number to publish it. */
FLOW_INLINE Span receive(const FlowScanLaunch &launch, flow_i64 cell) {
  const volatile flow_u64 *words = launch.cells + cell * CELL_WORDS;
  for (;;) {
    Span span = {};
    int missing = -1;
    visit_halves([&](int place, int word, int shift) {
      const flow_u64 half = words[place];
      span.words[word] |= (flow_u64)(flow_u32)half << shift;
      missing = half >> 32 == launch.mark ? missing : place;
    });
    if (missing < 0)
      return span;
    while (words[missing] >> 32 != launch.mark) {
    }
  }
}
