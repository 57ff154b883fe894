#include "kernels/operators/media/pack.h"

#include "common/expr/conversion.h"
#include "common/types/error.h"

struct FlowPacker {
  FlowStage *stage;
};

static FlowRef build_float(FlowBuilder *builder, FlowType type, double value) {
  return flow_build_cast(builder, type, flow_build_f64(builder, value));
}

/* An i64 from 0 to the channel's greatest. Adding just under a half and truncating rounds ties away from zero. */
static FlowRef build_level(FlowBuilder *builder, FlowRef value, const FlowChannel *channel) {
  FlowType type = flow_builder_node(builder, value)->type;
  gint64 greatest = (1 << channel->depth) - 1;
  if (flow_type_is_float(type)) {
    FlowRef half = build_float(builder, type, type == FLOW_TYPE_F32 ? 0.5 - 0x1p-25 : 0.5 - 0x1p-54);
    value = flow_build_cast(builder, channel->type, flow_build_binary(builder, FLOW_OP_ADD, value, half));
  } else if (type == FLOW_TYPE_U64) {
    value = flow_build_with(builder, FLOW_OP_MINIMUM, value, greatest);
  }
  value = flow_build_with(builder, FLOW_OP_MAXIMUM, flow_build_cast(builder, FLOW_TYPE_I64, value), 0);
  return flow_build_with(builder, FLOW_OP_MINIMUM, value, greatest);
}

static FlowRef build_sample(FlowBuilder *builder, FlowRef value, FlowType type) {
  if (flow_type_is_float(type))
    return flow_build_cast(builder, type, value);
  FlowType exact = flow_builder_node(builder, value)->type == FLOW_TYPE_F32 ? FLOW_TYPE_F32 : FLOW_TYPE_F64;
  FlowRef scale = build_float(builder, exact, type == FLOW_TYPE_I16 ? 0x1p15 : 0x1p31);
  value = flow_build_binary(builder, FLOW_OP_MULTIPLY, flow_build_cast(builder, exact, value), scale);
  return flow_build_cast(builder, type, flow_build_unary(builder, FLOW_OP_ROUND, value));
}

static FlowRef build_stored_level(FlowBuilder *builder, FlowRef level, const FlowChannel *channel) {
  if (!channel->stroke.halves_across)
    level = flow_build_with(builder, FLOW_OP_SHIFT_LEFT, level, channel->stroke.shift);
  if (channel->is_big_endian) {
    FlowRef high = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, level, 8);
    level = flow_build_binary(builder, FLOW_OP_BIT_OR, flow_build_with(builder, FLOW_OP_SHIFT_LEFT, level, 8), high);
  }
  return flow_build_cast(builder, channel->type, level);
}

static FlowRef build_word(FlowBuilder *builder, const FlowRef *levels, const FlowMediaLayout *layout,
                          const FlowChannel *word) {
  FlowRef bits = flow_build_i64(builder, 0);
  for (guint i = 0; i < layout->n_channels; i++) {
    gint64 shift = 8 * (layout->channels[i].stroke.offset - word->stroke.offset);
    bits = flow_build_binary(builder, FLOW_OP_BIT_OR, bits,
                             flow_build_with(builder, FLOW_OP_SHIFT_LEFT, levels[i], shift));
  }
  return flow_build_cast(builder, word->type, bits);
}

static gboolean read_column(FlowBuilder *builder, const FlowSchema *schema, const char *name, FlowRef *value,
                            GError **error) {
  gint column = name ? flow_schema_find(schema, name) : -1;
  *value = flow_build_i64(builder, G_MAXUINT8);
  if (column < 0)
    return TRUE;
  FlowType type = schema->fields[column].type;
  if (!flow_type_is_number(type))
    return flow_fail(error, FLOW_ERROR_DATA, "The column '%s' is a %s, but video and audio are made of numbers.", name,
                     flow_type_name(type));
  FlowTerm term = flow_build_input_column(builder, (guint)column, type);
  *value = flow_build_if(builder, term.valid, term.value, flow_build_constant(builder, type, (FlowScalar){0}));
  return TRUE;
}

FlowPacker *flow_packer_new(const FlowSchema *schema, const FlowMediaLayout *layout, GError **error) {
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  FlowRef roots[1 + FLOW_MOST_CHANNELS] = {flow_build_bool(builder, TRUE)};
  FlowRef *values = roots + 1;
  FlowChannel word;
  gboolean has_words = flow_layout_find_word(layout, &word);
  for (guint i = 0; i < layout->n_channels; i++) {
    const FlowChannel *channel = &layout->channels[i];
    if (!read_column(builder, schema, channel->name, &values[i], error))
      return NULL;
    values[i] =
        layout->width ? build_level(builder, values[i], channel) : build_sample(builder, values[i], channel->type);
    if (layout->width && !has_words)
      values[i] = build_stored_level(builder, values[i], channel);
  }
  if (has_words)
    values[0] = build_word(builder, values, layout, &word);
  FlowPacker *packer = g_new(FlowPacker, 1);
  packer->stage = flow_stage_new(builder, roots, has_words ? 2 : 1 + layout->n_channels);
  return packer;
}

void flow_packer_free(FlowPacker *packer) {
  flow_stage_free(packer->stage);
  g_free(packer);
}

gboolean flow_packer_paint(FlowPacker *packer, const FlowBatch *batch, const FlowMediaLayout *layout,
                           FlowForeignMemory memory, FlowStream *stream, GError **error) {
  FlowStroke strokes[FLOW_MOST_CHANNELS];
  gint64 bytes = 0;
  for (guint i = 0; i < layout->n_channels; i++) {
    const FlowChannel *channel = &layout->channels[i];
    strokes[i] = channel->stroke;
    bytes += flow_channel_width(layout, channel) * flow_channel_height(layout, channel) *
             (gint64)flow_type_size(channel->type);
  }
  FlowChannel word;
  if (flow_layout_find_word(layout, &word))
    strokes[0] = word.stroke;
  g_auto(FlowView) view = {0};
  flow_stage_apply(packer->stage, &batch->view, NULL, &view);
  FlowCanvas canvas = {layout->width, layout->height,       strokes, (gsize)bytes < memory.size,
                       memory,        layout->is_interlaced};
  return flow_stream_backend(stream)->paint(stream, &view, &canvas, error);
}
