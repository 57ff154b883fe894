#include "kernels/cpu/neighbours.h"

typedef struct {
  const FlowBinding *binding;
  FlowNeighbour neighbour;
  gsize size;
} Source;

static const guint8 *address_of(const Source *source, gint64 index) {
  return source->binding->storage->data + source->binding->offset + index * source->binding->stride;
}

static gboolean holds(const Source *source, gint64 first, gint64 count) {
  return first >= 0 && first <= source->binding->length - count;
}

static void read_one(guint8 *target, const Source *source, gint64 index) {
  gint64 other = flow_neighbour_index(source->neighbour, index);
  if (holds(source, other, 1))
    memcpy(target, address_of(source, other), source->size);
  else
    memset(target, 0, source->size);
}

/* How many rows from `index` have neighbours that follow each other, being in one line and within its ends. */
static gint64 count_inner(const Source *source, gint64 index) {
  FlowNeighbour neighbour = source->neighbour;
  gint64 x = index % neighbour.width;
  return x + neighbour.dx < 0 ? 0 : neighbour.width - x - MAX(neighbour.dx, 0);
}

#define COPY_STRIDED(type, bytes, ...)                                                                                 \
  if (source->size == (bytes))                                                                                         \
    for (gint64 row = 0; row < count; row++)                                                                           \
      memcpy(target + row * (bytes), from + row * stride, bytes);

static void copy_inner(guint8 *target, const Source *source, gint64 first, gint64 count) {
  gint64 stride = source->binding->stride;
  gint64 held = first < 0 ? 0 : CLAMP(source->binding->length - first, 0, count);
  memset(target + (gsize)held * source->size, 0, (gsize)(count - held) * source->size);
  if (held == 0)
    return;
  const guint8 *from = address_of(source, first);
  count = held;
  if (stride == (gint64)source->size)
    memcpy(target, from, (gsize)count * source->size);
  else {
    FLOW_EACH_SIZE(COPY_STRIDED, )
  }
}

FlowVector flow_read_neighbours(const FlowCpuRead *read, const FlowNode *node, const FlowVector *indices,
                                void *target) {
  Source source = {&read->bindings[node->slot], node->neighbour, flow_type_size(node->type)};
  gint64 rows = (gint64)flow_whole_strips(read->rows);
  for (gint64 row = 0, count = 0; row < rows; row += MAX(count, 1)) {
    guint8 *place = (guint8 *)target + (gsize)row * source.size;
    gint64 index = indices ? *FLOW_VECTOR_AT(gint64, *indices, row) : read->first + row;
    count = indices ? 0 : MIN(count_inner(&source, index), rows - row);
    if (count <= 0) {
      read_one(place, &source, index);
      continue;
    }
    gint64 first = flow_neighbour_index(source.neighbour, index);
    if (count == rows && source.binding->stride == (gint64)source.size && holds(&source, first, count))
      return flow_vector_varying(address_of(&source, first));
    copy_inner(place, &source, first, count);
  }
  return flow_vector_varying(target);
}
