/* The unit of work on the CPU: the values of one node for a block of rows. */
#pragma once

#include "common/expr/operations.h"

G_BEGIN_DECLS

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum {
  /* Loops run over whole strips, so they have no scalar tail that could round differently. Rows past a block's end
   * hold values of the right type, which nothing keeps. */
  FLOW_STRIP_ROWS = 64,
  /* A few blocks fit in the first-level cache. With half as many rows, dispatch made simple programs a tenth slower. */
  FLOW_BLOCK_ROWS = 1024,
  FLOW_BLOCK_STRIPS = FLOW_BLOCK_ROWS / FLOW_STRIP_ROWS,
  FLOW_CACHE_LINE = 64,
};

/* Row r is element `r & mask`. The mask is 0 if all rows are equal, and `data` is then one strip of that value. */
typedef struct {
  const void *data;
  gsize mask;
} FlowVector;

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FLOW_VECTOR_AT(Type, vector, row) ((const Type *)(vector).data + ((row) & (vector).mask))

/* X(type, bytes, ...) for code that only moves values, and so needs to know only their size. */
#define FLOW_EACH_SIZE(X, ...)                                                                                         \
  X(u8, 1, __VA_ARGS__) X(u16, 2, __VA_ARGS__) X(u32, 4, __VA_ARGS__) X(u64, 8, __VA_ARGS__)

static inline FlowVector flow_vector_varying(const void *data) {
  return (FlowVector){data, G_MAXSIZE};
}

static inline FlowVector flow_vector_uniform(const void *strip) {
  return (FlowVector){strip, 0};
}

static inline gsize flow_whole_strips(gsize rows) {
  return (rows + FLOW_STRIP_ROWS - 1) / FLOW_STRIP_ROWS * FLOW_STRIP_ROWS;
}

/* Each of these moves values of `size` bytes, and writes exactly `count` of them. */
void flow_vector_fill(void *target, const void *value, gsize size, gsize count);
void flow_vector_store(void *target, FlowVector source, gsize size, gsize count);

/* Writes a word for each strip, with zeros after the last row. */
void flow_vector_to_bits(guint64 *words, FlowVector bools, gsize rows);
/* Writes whole strips, but reads only the bytes that hold the rows' bits. */
void flow_vector_from_bits(flow_bool *bools, const guint8 *bitmap, gint64 first_bit, gsize rows);
/* Lists the places of the bits that are set, and returns their number. */
gsize flow_bits_list(guint32 *places, const guint64 *words, gsize n_words);

G_END_DECLS
