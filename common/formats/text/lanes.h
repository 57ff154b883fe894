/* Sixteen bytes of text at once, in the compiler's vector types. */
#pragma once

#include <glib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { FLOW_LANES = 16 };

/* Signed, so bytes outside ASCII are negative. A comparison gives -1 in the lanes where it holds. */
typedef gint8 FlowLanes __attribute__((vector_size(FLOW_LANES)));

static inline FlowLanes flow_lanes_load(const char *text) {
  FlowLanes lanes;
  memcpy(&lanes, text, sizeof lanes);
  return lanes;
}

/* A bit for each lane of a comparison, the first lowest. */
static inline guint32 flow_lanes_bits(FlowLanes truth) {
#ifdef __SSE2__
  return (guint32)_mm_movemask_epi8((__m128i)truth);
#else
  guint64 halves[2];
  memcpy(halves, &truth, sizeof halves);
  /* The product gathers one bit of each byte in its top byte. */
  guint64 ones = 0x0101010101010101U;
  guint64 gather = 0x0102040810204080U;
  return (guint32)((halves[0] & ones) * gather >> 56 | (halves[1] & ones) * gather >> 56 << 8);
#endif
}

/* For a hot function: compiles it again for newer processors, whose bit counts and shifts are single instructions. It
 * takes in only those functions that are marked FLOW_INLINED. ThreadSanitizer crashes in the choice of a clone. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FLOW_WITH_CLONES __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define FLOW_WITH_CLONES
#endif
#define FLOW_INLINED __attribute__((always_inline)) static inline
