#include "kernels/cpu/scan-loops.h"

#include "common/batch/affine.h"
#include "kernels/cpu/loops.h"

enum { PARTS = 4 };

FLOW_INLINE void copy_state(FlowFold fold, flow_u64 *target, const flow_u64 *source) {
  for (int word = 0; word < flow_fold_words(fold); word++)
    target[word] = source[word];
}

FLOW_INLINE void read_row(FlowFold fold, flow_u64 *state, const FlowVector *words, gsize row) {
  for (int word = 0; word < flow_fold_words(fold); word++)
    state[word] = *FLOW_VECTOR_AT(flow_u64, words[word], row);
}

FLOW_INLINE void write_row(FlowFold fold, FlowCpuState *after, const flow_u64 *state, gsize row) {
  for (int word = 0; word < flow_fold_words(fold); word++)
    after[word].words[0][row] = state[word];
}

FLOW_INLINE void scan_in_order(FlowFold fold, flow_u64 *total, FlowScanRows rows) {
  flow_u64 state[FLOW_SCAN_MOST_WORDS] = {0};
  flow_u64 later[FLOW_SCAN_MOST_WORDS] = {0};
  copy_state(fold, state, total);
  for (gsize row = rows.first; row < rows.end; row++) {
    read_row(fold, later, rows.words, row);
    flow_scan_combine(fold, state, later);
    if (rows.after)
      write_row(fold, rows.after, state, row);
  }
  copy_state(fold, total, state);
}

/* Where only the total is wanted, several are kept, so that no row waits for the one before. */
FLOW_INLINE void scan_commuting(FlowFold fold, flow_u64 *total, FlowScanRows rows) {
  if (!rows.after && rows.end - rows.first >= (gsize)4 * PARTS) {
    flow_u64 parts[PARTS][FLOW_FOLD_MOST_WORDS] = {0};
    flow_u64 later[FLOW_FOLD_MOST_WORDS] = {0};
    for (; rows.first + PARTS <= rows.end; rows.first += PARTS)
      for (gsize part = 0; part < PARTS; part++) {
        read_row(fold, later, rows.words, rows.first + part);
        flow_fold_combine(fold, parts[part], later);
      }
    for (gsize part = 0; part < PARTS; part++)
      flow_fold_combine(fold, total, parts[part]);
  }
  scan_in_order(fold, total, rows);
}

/* The commonest affine fold: one f64 that depends on itself, with no nulls. Returns the rows that it took. */
static gsize scan_one_value(flow_u64 *state, FlowScanRows rows) {
  enum { FLAGS, FACTOR, OFFSET, RESULT, PLAIN = 1 | 1 << FACTOR };
  const FlowVector *words = rows.words;
  if (state[FLAGS] != PLAIN || words[FLAGS].mask || *FLOW_VECTOR_AT(flow_u64, words[FLAGS], 0) != PLAIN)
    return 0;
  flow_f64 factor = flow_f64_from_bits(state[FACTOR]);
  flow_f64 offset = flow_f64_from_bits(state[OFFSET]);
  flow_f64 result = flow_f64_from_bits(state[RESULT]);
  gsize row = rows.first;
  for (; row < rows.end; row++) {
    flow_f64 a = flow_f64_from_bits(*FLOW_VECTOR_AT(flow_u64, words[FACTOR], row));
    flow_f64 b = flow_f64_from_bits(*FLOW_VECTOR_AT(flow_u64, words[OFFSET], row));
    flow_f64 next[] = {a * factor, b + a * offset, b + a * result};
    if (G_UNLIKELY(isnan(next[0] + next[1] + next[2])))
      break;
    /* A factor that dies away would stay among the subnormal numbers, which are slow. */
    factor = G_UNLIKELY(fabs(next[0]) < DBL_MIN && next[0] != 0) ? 0 : next[0];
    offset = next[1];
    result = next[2];
    if (rows.after) {
      rows.after[FLAGS].words[0][row] = PLAIN;
      rows.after[RESULT].words[0][row] = flow_u64_from_bits(result);
    }
  }
  state[FACTOR] = flow_u64_from_bits(factor);
  state[OFFSET] = flow_u64_from_bits(offset);
  state[RESULT] = flow_u64_from_bits(result);
  return row - rows.first;
}

static void scan_affine(FlowFold fold, flow_u64 *state, FlowScanRows rows) {
  if (fold == FLOW_FOLD_AFFINE) {
    rows.first += scan_one_value(state, rows);
    scan_in_order(FLOW_FOLD_AFFINE, state, rows);
  } else if (fold == FLOW_FOLD_AFFINE + 1) {
    scan_in_order(flow_affine_fold(2, FALSE), state, rows);
  } else if (fold == FLOW_FOLD_WRAPPING_AFFINE) {
    scan_in_order(FLOW_FOLD_WRAPPING_AFFINE, state, rows);
  } else {
    scan_in_order(fold, state, rows);
  }
}

#define SCAN(fold)                                                                                                     \
  case fold: scan_commuting(fold, state, *rows); break;

void flow_scan_rows(FlowFold fold, flow_u64 *state, const FlowScanRows *rows) {
  if (fold == FLOW_FOLD_ADD && !rows->after && !rows->words->mask) {
    *state += *FLOW_VECTOR_AT(flow_u64, *rows->words, 0) * (rows->end - rows->first);
    return;
  }
  switch (fold) {
    FLOW_EACH_FOLD(SCAN)
  default: scan_affine(fold, state, *rows); break;
  }
}

FLOW_INLINE void end_group(FlowFold fold, flow_u64 *states, gsize size) {
  flow_u64 rest[FLOW_FOLD_MOST_WORDS] = {0};
  for (gsize place = size; place-- > 0;) {
    flow_u64 *state = states + place * (gsize)flow_fold_words(fold);
    flow_fold_combine(fold, rest, state);
    copy_state(fold, state, rest);
  }
}

FLOW_INLINE void slide(FlowFold fold, FlowSlider *slider, FlowScanRows rows) {
  const gsize n_words = (gsize)flow_fold_words(fold);
  while (rows.first < rows.end) {
    flow_u64 start[FLOW_FOLD_MOST_WORDS] = {0};
    flow_u64 window[FLOW_FOLD_MOST_WORDS] = {0};
    gsize count = MIN(rows.end - rows.first, slider->size - slider->place);
    flow_u64 *state = slider->states + slider->place * n_words;
    copy_state(fold, start, slider->start);
    for (gsize end = rows.first + count; rows.first < end; rows.first++, state += n_words) {
      read_row(fold, state, rows.words, rows.first);
      flow_fold_combine(fold, start, state);
      copy_state(fold, window, state + n_words);
      flow_fold_combine(fold, window, start);
      write_row(fold, rows.after, window, rows.first);
    }
    copy_state(fold, slider->start, start);
    slider->place += count;
    if (slider->place == slider->size) {
      end_group(fold, slider->states, slider->size);
      *slider = (FlowSlider){slider->size, .states = slider->states};
    }
  }
}

#define SLIDE(fold)                                                                                                    \
  case fold: slide(fold, slider, *rows); break;

void flow_slide_rows(FlowFold fold, FlowSlider *slider, const FlowScanRows *rows) {
  switch (fold) {
    FLOW_EACH_FOLD(SLIDE)
  default: g_assert_not_reached();
  }
}
