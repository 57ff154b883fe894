/* The rows near a row of a frame. Compiled as C and as CUDA C++. */
#ifndef FLOW_NEIGHBOUR_H
#define FLOW_NEIGHBOUR_H

#include "common/expr/scalar.h"

/* What lies beyond an edge a b c: a a, 0 0, c b, or b c. */
typedef enum { FLOW_BORDER_CLAMP, FLOW_BORDER_ZERO, FLOW_BORDER_MIRROR, FLOW_BORDER_WRAP } FlowBorder;

enum { FLOW_NEIGHBOUR_MOST_OFFSET = 1024 };

/* Frames lie one after another from index 0. No side is longer than 2^30. */
typedef struct {
  flow_i32 width, height;
  flow_i16 dx, dy;
  flow_u32 border; /* a FlowBorder */
} FlowNeighbour;

/* The place from 0 to before `size` that stands for any place. A border of zeros gives the nearest. */
FLOW_INLINE flow_i32 flow_border_place(flow_u32 border, flow_i32 place, flow_i32 size) {
  if (border == FLOW_BORDER_CLAMP || border == FLOW_BORDER_ZERO || size == 1)
    return place < 0 ? 0 : place < size ? place : size - 1;
  const flow_i32 period = border == FLOW_BORDER_WRAP ? size : 2 * (size - 1);
  const flow_i32 rest = place % period + (place % period < 0 ? period : 0);
  return rest < size ? rest : period - rest;
}

/* Whether the neighbour of (x, y) is read, rather than zero. */
FLOW_INLINE flow_bool flow_neighbour_exists(FlowNeighbour neighbour, flow_i32 x, flow_i32 y) {
  return neighbour.border != FLOW_BORDER_ZERO || (((flow_u32)(x + neighbour.dx) < (flow_u32)neighbour.width) &
                                                  ((flow_u32)(y + neighbour.dy) < (flow_u32)neighbour.height));
}

/* The index of the neighbour of any index, or -1 if it is zero. */
FLOW_INLINE flow_i64 flow_neighbour_index(FlowNeighbour neighbour, flow_i64 index) {
  const flow_u64 line = (flow_u64)index / (flow_u32)neighbour.width;
  const flow_i32 x = (flow_i32)((flow_u64)index - line * (flow_u32)neighbour.width);
  const flow_i32 y = (flow_i32)(line % (flow_u32)neighbour.height);
  const flow_i32 across = flow_border_place(neighbour.border, x + neighbour.dx, neighbour.width) - x;
  const flow_i32 down = flow_border_place(neighbour.border, y + neighbour.dy, neighbour.height) - y;
  const flow_i64 step = (flow_i64)down * neighbour.width + across;
  return flow_neighbour_exists(neighbour, x, y) ? flow_add_i64(index, step) : -1;
}

#endif
