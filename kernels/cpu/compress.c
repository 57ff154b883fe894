/* Moving the kept values of a block together: with a table of shuffles from AVX2 on, and else one at a time. */
#include "kernels/cpu/loops.h"

#ifdef __AVX2__
#include <immintrin.h>

/* For eight bits, the places of those that are set, a byte each. */
#define PLACE(bits, bit) ((flow_u64)((bits) >> (bit)&1) * (bit) << 8 * __builtin_popcount((bits) % (1 << (bit))))
#define PLACES(bits)                                                                                                   \
  (PLACE(bits, 1) | PLACE(bits, 2) | PLACE(bits, 3) | PLACE(bits, 4) | PLACE(bits, 5) | PLACE(bits, 6) | PLACE(bits, 7))
#define PLACES_4(bits) PLACES(bits), PLACES((bits) + 1), PLACES((bits) + 2), PLACES((bits) + 3)
#define PLACES_16(bits) PLACES_4(bits), PLACES_4((bits) + 4), PLACES_4((bits) + 8), PLACES_4((bits) + 12)
#define PLACES_64(bits) PLACES_16(bits), PLACES_16((bits) + 16), PLACES_16((bits) + 32), PLACES_16((bits) + 48)
static const flow_u64 places_of[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

/* Four bits with each one doubled, so that a 64-bit value moves as two halves. */
static const flow_u8 doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                    0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};

/* Moves the values of eight rows, or four if they have 64 bits, and may write as many. */
FLOW_INLINE void compress_group(flow_u8 *target, const flow_u8 *source, gsize size, guint bits) {
  __m128i places = _mm_loadu_si64(&places_of[size == 8 ? doubled[bits] : bits]);
  if (size == 1) {
    _mm_storeu_si64(target, _mm_shuffle_epi8(_mm_loadu_si64(source), places));
  } else if (size == 2) {
    __m256i values = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)source));
    __m256i moved = _mm256_permutevar8x32_epi32(values, _mm256_cvtepu8_epi32(places));
    _mm_storeu_si128((__m128i *)target,
                     _mm_packus_epi32(_mm256_castsi256_si128(moved), _mm256_extracti128_si256(moved, 1)));
  } else {
    __m256i values = _mm256_loadu_si256((const __m256i *)source);
    _mm256_storeu_si256((__m256i *)target, _mm256_permutevar8x32_epi32(values, _mm256_cvtepu8_epi32(places)));
  }
}

FLOW_INLINE flow_u8 *compress_strip(flow_u8 *target, const flow_u8 *source, gsize size, guint64 word) {
  guint group = size == 8 ? 4 : 8;
  for (gsize row = 0; row < FLOW_STRIP_ROWS; row += group, word >>= group) {
    guint bits = word & ((1U << group) - 1);
    compress_group(target, source + row * size, size, bits);
    target += (gsize)__builtin_popcount(bits) * size;
  }
  return target;
}
#else
FLOW_INLINE flow_u8 *compress_strip(flow_u8 *target, const flow_u8 *source, gsize size, guint64 word) {
  for (; word; word &= word - 1, target += size)
    memcpy(target, source + (gsize)__builtin_ctzll(word) * size, size);
  return target;
}
#endif

#define COMPRESS(type, bytes, ...)                                                                                     \
  if (size == (bytes))                                                                                                 \
    for (gsize strip = 0; strip < FLOW_BLOCK_STRIPS; strip++)                                                          \
      if (words[strip])                                                                                                \
        end = compress_strip(end, FLOW_VECTOR_AT(flow_u8, source, strip * FLOW_STRIP_ROWS * (bytes)), bytes,           \
                             words[strip]);

void G_PASTE(flow_compress_, FLOW_VARIANT)(void *target, FlowVector source, gsize size, const guint64 *words) {
  /* The bytes after the target's may be another thread's. */
  _Alignas(FLOW_CACHE_LINE) flow_u8 kept[FLOW_BLOCK_ROWS * sizeof(flow_u64)];
  flow_u8 *end = kept;
  FLOW_EACH_SIZE(COMPRESS, )
  memcpy(target, kept, (gsize)(end - kept));
}
