#include "kernels/cpu/vector.h"

#define EACH_BYTE G_GUINT64_CONSTANT(0x0101010101010101)

#define FILL(type, bytes, ...)                                                                                         \
  if (size == (bytes)) {                                                                                               \
    flow_##type copy;                                                                                                  \
    memcpy(&copy, value, bytes);                                                                                       \
    for (gsize index = 0; index < count; index++)                                                                      \
      ((flow_##type *)target)[index] = copy;                                                                           \
  }

void flow_vector_fill(void *target, const void *value, gsize size, gsize count) {
  FLOW_EACH_SIZE(FILL, )
}

void flow_vector_store(void *target, FlowVector source, gsize size, gsize count) {
  if (source.mask)
    memcpy(target, source.data, count * size);
  else
    flow_vector_fill(target, source.data, size, count);
}

/* The product has the low bit of each byte side by side in its top byte. */
static guint64 pack_eight(const flow_bool *bools) {
  guint64 bytes;
  memcpy(&bytes, bools, sizeof bytes);
  return bytes * G_GUINT64_CONSTANT(0x0102040810204080) >> 56;
}

void flow_vector_to_bits(guint64 *words, FlowVector bools, gsize rows) {
  for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS) {
    const flow_bool *strip = FLOW_VECTOR_AT(flow_bool, bools, row);
    guint64 word = 0;
    for (guint bit = 0; bit < 64; bit += 8)
      word |= pack_eight(strip + bit) << bit;
    words[row / 64] = rows - row < 64 ? word & ~(G_MAXUINT64 << (rows - row)) : word;
  }
}

/* Byte i keeps bit i of a copy of the bits; adding 0x7f carries that to the top of the byte. */
static guint64 unpack_eight(guint8 bits) {
  return ((bits * EACH_BYTE & G_GUINT64_CONSTANT(0x8040201008040201)) + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;
}

void flow_vector_from_bits(flow_bool *bools, const guint8 *bitmap, gint64 first_bit, gsize rows) {
  guint64 words[FLOW_BLOCK_STRIPS + 1] = {0};
  guint shift = (guint)(first_bit % 8);
  memcpy(words, bitmap + first_bit / 8, (shift + rows + 7) / 8);
  for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS) {
    guint64 word = words[row / 64] >> shift | words[row / 64 + 1] << 1 << (63 - shift);
    for (guint bit = 0; bit < 64; bit += 8) {
      guint64 bytes = unpack_eight((guint8)(word >> bit));
      memcpy(bools + row + bit, &bytes, sizeof bytes);
    }
  }
}

gsize flow_bits_list(guint32 *places, const guint64 *words, gsize n_words) {
  gsize count = 0;
  for (guint32 index = 0; index < n_words; index++) {
    guint64 word = words[index];
    if (word == G_MAXUINT64) {
      for (guint32 bit = 0; bit < 64; bit++)
        places[count + bit] = index * 64 + bit;
      count += 64;
      continue;
    }
    for (; word; word &= word - 1)
      places[count++] = index * 64 + (guint32)__builtin_ctzll(word);
  }
  return count;
}
