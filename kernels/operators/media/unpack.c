#include "kernels/operators/media/unpack.h"

#include "common/batch/stats.h"
#include "common/batch/workspace.h"
#include "kernels/operators/frames/frame.h"

#define SECOND G_GINT64_CONSTANT(1000000000)

typedef struct {
  FlowWorkspace *work;
  const FlowMediaLayout *layout;
  FlowStorage *const *planes;
  FlowRef x, y;
} Reader;

FlowSchema *flow_unpack_schema(const FlowMediaLayout *layout, gint sample_rate, const char *media) {
  FlowSchema *schema = flow_schema_new();
  *schema = (FlowSchema){.width = layout->width, .height = layout->height, .sample_rate = sample_rate, .media = media};
  for (const FlowChannel *channel = layout->channels; channel < layout->channels + layout->n_channels; channel++)
    if (channel->name)
      flow_schema_append(schema, channel->name, sample_rate ? FLOW_TYPE_F32 : channel->type);
  /* So that one expression suits every order of RGB. */
  if (flow_schema_find(schema, "r") >= 0 && flow_schema_find(schema, "a") < 0)
    flow_schema_append(schema, "a", FLOW_TYPE_U8);
  flow_schema_append(schema, "time", FLOW_TYPE_I64);
  for (const char *const *name = flow_frame_positions; layout->width && *name; name++)
    flow_schema_append(schema, *name, FLOW_TYPE_I64);
  return schema;
}

/* The offset counts as well as the address, since the plane may yet be copied to another device. */
static gboolean is_aligned(const Reader *reader, const FlowChannel *channel) {
  const FlowStroke *stroke = &channel->stroke;
  guint64 bits =
      (guintptr)reader->planes[channel->plane]->data | (guint64)(stroke->offset | stroke->stride | stroke->pitch);
  return bits % flow_type_size(channel->type) == 0;
}

static FlowRef build_line(const Reader *reader, const FlowStroke *stroke) {
  FlowBuilder *builder = reader->work->builder;
  if (!stroke->halves_down || !reader->layout->is_interlaced)
    return flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, reader->y, stroke->halves_down);
  FlowRef group = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, reader->y, 2);
  return flow_build_binary(builder, FLOW_OP_ADD, flow_build_with(builder, FLOW_OP_MULTIPLY, group, 2),
                           flow_build_with(builder, FLOW_OP_BIT_AND, reader->y, 1));
}

/* Lines that follow each other with no gap are a plain column, which is the fastest for every operator. */
static FlowRef read_aligned(const Reader *reader, const FlowChannel *channel) {
  FlowBuilder *builder = reader->work->builder;
  const FlowStroke *stroke = &channel->stroke;
  gint64 width = flow_channel_width(reader->layout, channel);
  gint64 last_line = flow_channel_height(reader->layout, channel) - 1;
  FlowArray array = {channel->type,
                     {reader->planes[channel->plane], stroke->offset, stroke->stride, .length = reader->layout->rows}};
  if (!stroke->halves_across && (last_line == 0 || stroke->pitch == width * stroke->stride))
    return flow_work_column(reader->work, &array);

  if (stroke->pitch % stroke->stride != 0)
    array.binding.stride = (gint64)flow_type_size(channel->type);
  gint64 step = stroke->stride / array.binding.stride;
  gint64 pitch = stroke->pitch / array.binding.stride;
  FlowRef line = build_line(reader, stroke);
  if (pitch < 0) {
    line = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_i64(builder, last_line), line);
    array.binding.offset += last_line * stroke->pitch;
  }
  array.binding.length = last_line * ABS(pitch) + (width - 1) * step + 1;
  FlowRef across = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, reader->x, stroke->halves_across);
  FlowRef start = flow_build_with(builder, FLOW_OP_MULTIPLY, line, ABS(pitch));
  FlowRef index =
      flow_build_binary(builder, FLOW_OP_ADD, start, flow_build_with(builder, FLOW_OP_MULTIPLY, across, step));
  return flow_work_gather(reader->work, &array, index);
}

static FlowRef read_bytes(const Reader *reader, const FlowChannel *channel) {
  FlowBuilder *builder = reader->work->builder;
  gint64 size = (gint64)flow_type_size(channel->type);
  FlowChannel part = *channel;
  part.type = FLOW_TYPE_U8;
  FlowRef bits = flow_build_u64(builder, 0);
  for (gint64 byte = 0; byte < size; byte++, part.stroke.offset++) {
    FlowRef value = flow_build_cast(builder, FLOW_TYPE_U64, read_aligned(reader, &part));
    value = flow_build_with(builder, FLOW_OP_SHIFT_LEFT, value, 8 * (channel->is_big_endian ? size - 1 - byte : byte));
    bits = flow_build_binary(builder, FLOW_OP_BIT_OR, bits, value);
  }
  if (!flow_type_is_float(channel->type))
    return flow_build_cast(builder, channel->type, bits);
  return flow_build_reinterpret(builder, channel->type,
                                flow_build_cast(builder, size == 4 ? FLOW_TYPE_U32 : FLOW_TYPE_U64, bits));
}

static FlowRef take_bits(FlowBuilder *builder, FlowRef word, gint64 shift, const FlowChannel *channel) {
  FlowRef bits = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, flow_build_cast(builder, FLOW_TYPE_I64, word), shift);
  if (flow_builder_node(builder, bits)->range.high >> channel->depth)
    bits = flow_build_with(builder, FLOW_OP_BIT_AND, bits, (1 << channel->depth) - 1);
  return flow_build_cast(builder, channel->type, bits);
}

static FlowRef read_channel(const Reader *reader, const FlowChannel *channel) {
  FlowBuilder *builder = reader->work->builder;
  FlowRef value = (is_aligned(reader, channel) && !channel->is_big_endian ? read_aligned : read_bytes)(reader, channel);
  if (reader->layout->width)
    return take_bits(builder, value, channel->stroke.shift, channel);
  value = flow_build_cast(builder, FLOW_TYPE_F32, value);
  if (flow_type_is_float(channel->type))
    return value;
  FlowScalar scale = {.f32 = channel->type == FLOW_TYPE_I16 ? 0x1p-15F : 0x1p-31F};
  return flow_build_binary(builder, FLOW_OP_MULTIPLY, value, flow_build_constant(builder, FLOW_TYPE_F32, scale));
}

/* Returns the number of columns. */
static guint read_channels(const Reader *reader, FlowRef *roots) {
  const FlowMediaLayout *layout = reader->layout;
  FlowChannel word;
  gboolean has_words = flow_layout_find_word(layout, &word) && is_aligned(reader, &word);
  FlowRef pixel = has_words ? read_aligned(reader, &word) : 0;
  guint column = 0;
  for (const FlowChannel *channel = layout->channels; channel < layout->channels + layout->n_channels; channel++)
    if (channel->name)
      roots[FLOW_ROOT_VALUE(column++)] =
          has_words
              ? take_bits(reader->work->builder, pixel, 8 * (channel->stroke.offset - word.stroke.offset), channel)
              : read_channel(reader, channel);
  return column;
}

static FlowRef build_time(FlowWorkspace *work, FlowMediaPlace place, gint sample_rate) {
  FlowBuilder *builder = work->builder;
  FlowRef time = flow_work_i64(work, place.time);
  if (!sample_rate)
    return time;
  FlowRef sample =
      flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), flow_work_i64(work, place.samples));
  FlowRef scaled = flow_build_with(builder, FLOW_OP_MULTIPLY, sample, SECOND);
  return flow_build_binary(builder, FLOW_OP_ADD, flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, scaled, sample_rate),
                           time);
}

FlowBatch *flow_unpack(FlowSchema *schema, const FlowMediaLayout *layout, FlowStorage *const *planes,
                       FlowMediaPlace place, FlowStream *stream) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  FlowRef index = flow_build_index(builder);
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  roots[FLOW_ROOT_ROW] = flow_build_binary(builder, FLOW_OP_ADD, index, flow_work_i64(work, place.row));
  for (guint i = 0; i < schema->n_fields; i++)
    roots[FLOW_ROOT_VALID(i)] = roots[FLOW_ROOT_PREDICATE];

  Reader reader = {work, layout, planes, 0, 0};
  if (layout->width) {
    reader.x = flow_build_axis(builder, index, 1, layout->width);
    reader.y = flow_build_axis(builder, index, layout->width, layout->height);
  }
  guint column = read_channels(&reader, roots);
  if (g_str_equal(schema->fields[column].name, "a"))
    roots[FLOW_ROOT_VALUE(column++)] = flow_build_constant(builder, FLOW_TYPE_U8, (FlowScalar){.u = G_MAXUINT8});
  roots[FLOW_ROOT_VALUE(column)] = build_time(work, place, schema->sample_rate);
  if (layout->width) {
    roots[FLOW_ROOT_VALUE(column + 1)] = reader.x;
    roots[FLOW_ROOT_VALUE(column + 2)] = reader.y;
    roots[FLOW_ROOT_VALUE(column + 3)] = flow_work_i64(work, place.frame);
  }
  work->trail = flow_stats_extend_trail(NULL, stream);
  return flow_work_batch(work, schema, layout->rows, roots, NULL);
}
