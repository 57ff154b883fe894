/* Moving a scan's record from and to its carry, and showing it to the row function.
 *
 * The generated FLOW_STATES lists the members of `Inputs` that read it, as X(member, word, whether it is prior). */
#pragma once

#include "common/batch/carry.h"
#include "kernels/cuda/device/span.cuh"

FLOW_INLINE Span load_lane(const FlowScanLaunch &launch, flow_i64 lane) {
  Span span = {};
  if (launch.carry && lane >= 0) {
    const flow_u64 *record = flow_carry_find(launch.carry, FLOW_SCAN_WORDS, lane, launch.stamp, false);
#pragma unroll
    for (int word = 0; word <= RUNS; word++)
      span.words[word] = record[word];
  }
  return span;
}

/* With zeros for the words that no later row needs, so that they need not be computed. */
FLOW_INLINE Span lasting(Span span) {
#define FORGET(fold, first)                                                                                            \
  FLOW_UNROLLED                                                                                                        \
  for (int word = 0; word < flow_fold_words((FlowFold)fold); word++)                                                   \
    span.words[first + word] = flow_scan_word_lasts((FlowFold)fold, word) ? span.words[first + word] : 0;
  FLOW_SCAN_FOLDS(FORGET)
#undef FORGET
  return span;
}

FLOW_INLINE void save_lane(const FlowScanLaunch &launch, flow_i64 lane, const Span &span) {
  if (!launch.carry || lane < 0)
    return;
  flow_u64 *record = flow_carry_find(launch.carry, FLOW_SCAN_WORDS, lane, launch.stamp, true);
#pragma unroll
  for (int word = 0; word <= RUNS; word++)
    record[word] = span.words[word];
  record[RUNS + 1] = launch.stamp;
}

FLOW_INLINE Inputs with_states(Inputs inputs, const Span &prior, const Span &after) {
#define SHOW(member, word, is_prior) inputs.member = (is_prior ? prior : after).words[word];
  FLOW_STATES(SHOW)
#undef SHOW
  return inputs;
}
