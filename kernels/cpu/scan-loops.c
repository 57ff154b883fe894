#include "kernels/cpu/scan-loops.h"

#include "common/batch/affine.h"
#include "kernels/cpu/loops.h"

/* Rows that a loop takes side by side. It is the same for every variant, so that sums are too. */
enum { LANES = 16 };

/* Left alone, GCC unrolls such a loop and then fails to vectorise it. With this it vectorises first. */
#define EACH_LANE(lane) _Pragma("GCC unroll 8") for (gsize lane = 0; (lane) < LANES; (lane)++)

/* A copy of a fold's vectors, which no store can alias, and which therefore stays in registers. */
typedef struct {
  FlowVector at[FLOW_SCAN_MOST_WORDS];
} Words;

FLOW_INLINE void copy_words(int n_words, Words *target, const FlowVector *source) {
  target->at[0] = source[0];
  for (int word = 1; word < n_words; word++)
    target->at[word] = source[word];
}

FLOW_INLINE void copy_state(FlowFold fold, flow_u64 *target, const flow_u64 *source) {
  for (int word = 0; word < flow_fold_words(fold); word++)
    target[word] = source[word];
}

FLOW_INLINE void read_row(int n_words, flow_u64 *state, const Words *words, gsize row) {
  for (int word = 0; word < n_words; word++)
    state[word] = *FLOW_VECTOR_AT(flow_u64, words->at[word], row);
}

FLOW_INLINE void write_row(FlowFold fold, FlowCpuState *after, const flow_u64 *state, gsize row) {
  for (int word = 0; word < flow_fold_words(fold); word++)
    after[word].words[0][row] = state[word];
}

FLOW_INLINE void fill(flow_u64 *target, flow_u64 value, gsize count) {
  for (gsize i = 0; i < count; i++)
    target[i] = value;
}

static gsize find_other(FlowVector words, FlowVector kept, flow_u64 word, gsize row, gsize end) {
  for (gsize stop = row + 1; row < end; stop = MIN(row + LANES, end)) {
    for (; row < stop; row++)
      if (*FLOW_VECTOR_AT(flow_u64, words, row) != word && *FLOW_VECTOR_AT(flow_bool, kept, row))
        return row;
    for (flow_u64 differences = 0; row + LANES <= end; row += LANES) {
      const flow_u64 *values = FLOW_VECTOR_AT(flow_u64, words, row);
      EACH_LANE(lane)
        differences |= values[lane] ^ word;
      if (differences)
        break;
    }
  }
  return end;
}

FLOW_INLINE void scan_in_order(FlowFold fold, flow_u64 *total, FlowScanRows rows) {
  const int n_words = flow_fold_words(fold);
  flow_u64 state[FLOW_SCAN_MOST_WORDS] = {0};
  flow_u64 later[FLOW_SCAN_MOST_WORDS] = {0};
  Words words;
  copy_words(n_words, &words, rows.words);
  copy_state(fold, state, total);
  for (gsize row = rows.first; row < rows.end; row++) {
    read_row(n_words, later, &words, row);
    flow_scan_combine(fold, state, later);
    if (rows.after)
      write_row(fold, rows.after, state, row);
  }
  copy_state(fold, total, state);
}

/* Combines rows of a fold that commutes, LANES at a time. Returns how many. */
FLOW_INLINE gsize fold_lanes(FlowFold fold, flow_u64 *total, FlowScanRows rows) {
  const int n_words = flow_fold_words(fold);
  const gsize count = (rows.end - rows.first) / LANES * LANES;
  flow_u64 parts[FLOW_FOLD_MOST_WORDS][LANES];
  Words words;
  copy_words(n_words, &words, rows.words);
  memset(parts, 0, (gsize)n_words * sizeof *parts);
  for (gsize row = rows.first; row < rows.first + count; row += LANES)
    EACH_LANE(lane) {
      flow_u64 part[FLOW_FOLD_MOST_WORDS] = {0};
      flow_u64 later[FLOW_FOLD_MOST_WORDS] = {0};
      for (int word = 0; word < n_words; word++) {
        part[word] = parts[word][lane];
        later[word] = FLOW_VECTOR_AT(flow_u64, words.at[word], row)[lane];
      }
      flow_fold_combine(fold, part, later);
      for (int word = 0; word < n_words; word++)
        parts[word][lane] = part[word];
    }
  for (gsize lane = 0; lane < LANES; lane++) {
    flow_u64 part[FLOW_FOLD_MOST_WORDS] = {0};
    for (int word = 0; word < n_words; word++)
      part[word] = parts[word][lane];
    flow_fold_combine(fold, total, part);
  }
  return count;
}

FLOW_INLINE void scan_commuting(FlowFold fold, flow_u64 *total, FlowScanRows rows) {
  if (!rows.after && rows.end - rows.first >= (gsize)2 * LANES)
    rows.first += fold_lanes(fold, total, rows);
  scan_in_order(fold, total, rows);
}

/* The commonest affine fold: one f64 that depends on itself, with no nulls. These return the rows that they took, and
 * leave a NaN to the general rule. */
enum { FLAGS, FACTOR, OFFSET, RESULT, PLAIN = 1 | 1 << FACTOR };

static gsize follow_one_value(flow_u64 *state, FlowScanRows rows) {
  const FlowVector factors = rows.words[FACTOR];
  const FlowVector offsets = rows.words[OFFSET];
  flow_f64 result = flow_f64_from_bits(state[RESULT]);
  gsize row = rows.first;
  for (; row < rows.end; row++) {
    flow_f64 next = flow_f64_from_bits(*FLOW_VECTOR_AT(flow_u64, offsets, row)) +
                    flow_f64_from_bits(*FLOW_VECTOR_AT(flow_u64, factors, row)) * result;
    if (G_UNLIKELY(isnan(next)))
      break;
    result = next;
    rows.after[RESULT].words[0][row] = flow_u64_from_bits(result);
  }
  fill(rows.after[FLAGS].words[0] + rows.first, PLAIN, row - rows.first);
  state[RESULT] = flow_u64_from_bits(result);
  return row - rows.first;
}

FLOW_INLINE void compose_pairs(flow_u64 *restrict factors, flow_u64 *restrict offsets, const flow_u64 *a,
                               const flow_u64 *b, gsize pairs) {
  for (gsize pair = 0; pair < pairs; pair++) {
    flow_f64 later = flow_f64_from_bits(a[2 * pair + 1]);
    factors[pair] = flow_u64_from_bits(later * flow_f64_from_bits(a[2 * pair]));
    offsets[pair] = flow_u64_from_bits(flow_f64_from_bits(b[2 * pair + 1]) + later * flow_f64_from_bits(b[2 * pair]));
  }
}

/* Composes neighbours, and then those pairs, so that no row waits for the one before. */
static gsize fold_one_value(flow_u64 *state, FlowScanRows rows) {
  gsize row = rows.first;
  for (; row + FLOW_STRIP_ROWS <= rows.end; row += FLOW_STRIP_ROWS) {
    /* Each level of the tree follows the one below. */
    flow_u64 factors[FLOW_STRIP_ROWS];
    flow_u64 offsets[FLOW_STRIP_ROWS];
    const flow_u64 *a = FLOW_VECTOR_AT(flow_u64, rows.words[FACTOR], row);
    const flow_u64 *b = FLOW_VECTOR_AT(flow_u64, rows.words[OFFSET], row);
#pragma GCC unroll 6
    for (gsize pairs = FLOW_STRIP_ROWS / 2; pairs > 0; pairs /= 2) {
      gsize level = FLOW_STRIP_ROWS - 2 * pairs;
      compose_pairs(factors + level, offsets + level, a, b, pairs);
      a = factors + level;
      b = offsets + level;
    }
    flow_f64 factor = flow_f64_from_bits(*a);
    flow_f64 next[] = {[FACTOR] = factor * flow_f64_from_bits(state[FACTOR]),
                       [OFFSET] = flow_f64_from_bits(*b) + factor * flow_f64_from_bits(state[OFFSET]),
                       [RESULT] = flow_f64_from_bits(*b) + factor * flow_f64_from_bits(state[RESULT])};
    if (G_UNLIKELY(isnan(next[FACTOR] + next[OFFSET] + next[RESULT])))
      break;
    for (int word = FACTOR; word <= RESULT; word++)
      state[word] = flow_u64_from_bits(next[word]);
  }
  return row - rows.first;
}

FLOW_INLINE gboolean is_plain(const flow_u64 *state, FlowScanRows rows) {
  return state[FLAGS] == PLAIN && !rows.words[FLAGS].mask && *FLOW_VECTOR_AT(flow_u64, rows.words[FLAGS], 0) == PLAIN;
}

static void scan_one_value(flow_u64 *state, FlowScanRows rows) {
  if (!state[FLAGS]) {
    scan_in_order(FLOW_FOLD_AFFINE, state, (FlowScanRows){rows.words, rows.first, rows.first + 1, rows.after});
    rows.first++;
  }
  if (is_plain(state, rows))
    rows.first += rows.after ? follow_one_value(state, rows) : fold_one_value(state, rows);
  scan_in_order(FLOW_FOLD_AFFINE, state, rows);
}

/* A factor that dies away could stay among the subnormal numbers, which are slow. */
static void end_faded_factors(FlowFold fold, flow_u64 *state) {
  const int n = flow_fold_values(fold);
  for (int word = flow_affine_factor(n, 0, 0); word < flow_affine_offset(n, 0); word++)
    if (fabs(flow_f64_from_bits(state[word])) < DBL_MIN)
      state[word] = 0;
}

static void scan_affine(FlowFold fold, flow_u64 *state, FlowScanRows rows) {
  if (fold == FLOW_FOLD_AFFINE)
    scan_one_value(state, rows);
  else if (fold == FLOW_FOLD_AFFINE + 1)
    scan_in_order(flow_affine_fold(2, FALSE), state, rows);
  else if (fold == FLOW_FOLD_WRAPPING_AFFINE)
    scan_in_order(FLOW_FOLD_WRAPPING_AFFINE, state, rows);
  else
    scan_in_order(fold, state, rows);
  if (fold < FLOW_FOLD_WRAPPING_AFFINE)
    end_faded_factors(fold, state);
}

#define SCAN(fold)                                                                                                     \
  case fold: scan_commuting(fold, state, *rows); break;

static void scan_rows(FlowFold fold, flow_u64 *state, const FlowScanRows *rows) {
  if (fold == FLOW_FOLD_ADD && !rows->after && !rows->words->mask) {
    *state += *FLOW_VECTOR_AT(flow_u64, *rows->words, 0) * (rows->end - rows->first);
    return;
  }
  switch (fold) {
    FLOW_EACH_FOLD(SCAN)
  default: scan_affine(fold, state, *rows); break;
  }
}

/* Sliding. A running maximum seldom changes, and LANES rows can be seen at once not to change it. */

FLOW_INLINE gboolean keeps_maximum(FlowFold fold, const flow_u64 *state, const flow_u64 *values) {
  if (fold != FLOW_FOLD_MAXIMUM)
    return FALSE;
  flow_u64 above = 0;
  EACH_LANE(lane)
    above |= 0 - (flow_u64)(values[lane] > *state);
  return !above;
}

FLOW_INLINE void end_group(FlowFold fold, flow_u64 *states, gsize size) {
  flow_u64 rest[FLOW_FOLD_MOST_WORDS] = {0};
  for (gsize end = size, count = 0; end > 0; end -= count) {
    count = MIN(end, LANES);
    if (count == LANES && keeps_maximum(fold, rest, states + end - LANES)) {
      fill(states + end - LANES, *rest, LANES);
      continue;
    }
    for (gsize place = end; place-- > end - count;) {
      flow_u64 *state = states + place * (gsize)flow_fold_words(fold);
      flow_fold_combine(fold, rest, state);
      copy_state(fold, state, rest);
    }
  }
}

/* The last group's states only fall from one to the next, and seldom. */
FLOW_INLINE void slide_below_maximum(flow_u64 *restrict windows, flow_u64 *restrict states,
                                     const flow_u64 *restrict values, flow_u64 greatest) {
  flow_u64 first = flow_maximum_u64(states[1], greatest);
  if (first == flow_maximum_u64(states[LANES], greatest))
    fill(windows, first, LANES);
  else
    EACH_LANE(lane)
      windows[lane] = flow_maximum_u64(states[lane + 1], greatest);
  EACH_LANE(lane)
    states[lane] = values[lane];
}

/* For rows of one group, the first of whose states is `state`. */
FLOW_INLINE void slide_in_group(FlowFold fold, flow_u64 *total, flow_u64 *state, FlowScanRows rows) {
  const int n_words = flow_fold_words(fold);
  flow_u64 start[FLOW_FOLD_MOST_WORDS] = {0};
  flow_u64 window[FLOW_FOLD_MOST_WORDS] = {0};
  Words words;
  copy_words(n_words, &words, rows.words);
  copy_state(fold, start, total);
  for (gsize row = rows.first; row < rows.end;) {
    const flow_u64 *values = FLOW_VECTOR_AT(flow_u64, words.at[0], row);
    if (row + LANES <= rows.end && keeps_maximum(fold, start, values)) {
      slide_below_maximum(rows.after->words[0] + row, state, values, *start);
      row += LANES;
      state += LANES;
      continue;
    }
    for (gsize end = MIN(row + LANES, rows.end); row < end; row++, state += n_words) {
      read_row(n_words, state, &words, row);
      flow_fold_combine(fold, start, state);
      copy_state(fold, window, state + n_words);
      flow_fold_combine(fold, window, start);
      write_row(fold, rows.after, window, row);
    }
  }
  copy_state(fold, total, start);
}

FLOW_INLINE void slide(FlowFold fold, FlowSlider *slider, FlowScanRows rows) {
  while (rows.first < rows.end) {
    gsize count = MIN(rows.end - rows.first, slider->size - slider->place);
    slide_in_group(fold, slider->start, slider->states + slider->place * (gsize)flow_fold_words(fold),
                   (FlowScanRows){rows.words, rows.first, rows.first + count, rows.after});
    rows.first += count;
    slider->place += count;
    if (slider->place == slider->size) {
      end_group(fold, slider->states, slider->size);
      *slider = (FlowSlider){slider->size, .states = slider->states};
    }
  }
}

#define SLIDE(fold)                                                                                                    \
  case fold: slide(fold, slider, *rows); break;

static void slide_rows(FlowFold fold, FlowSlider *slider, const FlowScanRows *rows) {
  switch (fold) {
    FLOW_EACH_FOLD(SLIDE)
  default: g_assert_not_reached();
  }
}

const FlowScanLoops G_PASTE(flow_scan_loops_, FLOW_VARIANT) = {scan_rows, slide_rows, find_other};
