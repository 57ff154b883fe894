#include "kernels/operators/frames/layers.h"

gboolean flow_reads_neighbour_of_item(const FlowProgram *program, const FlowSyntax *syntax) {
  for (guint i = 0; i < syntax->operands->len; i++) {
    const FlowSyntax *operand = syntax->operands->pdata[i];
    gboolean is_subject = syntax->kind == FLOW_SYNTAX_NEIGHBOUR && i == 0 && operand->kind == FLOW_SYNTAX_NAME;
    if (is_subject ? flow_program_definition(program, operand->text) != NULL
                   : flow_reads_neighbour_of_item(program, operand))
      return TRUE;
  }
  return FALSE;
}

static void start_layer(GPtrArray *layers, FlowSchema *input, FlowParameters *parameters) {
  g_ptr_array_add(layers, flow_projection_new(input, parameters));
  flow_projection_program(flow_layers_last(layers))->neighbours = FLOW_NEIGHBOURS_OF_INPUTS;
}

void flow_layers_add_all(GPtrArray *layers, const GPtrArray *items) {
  FlowProjection *last = flow_layers_last(layers);
  flow_projection_add_all(last, flow_projection_program(last)->input->n_fields, items);
}

GPtrArray *flow_layers_new(FlowSchema *input, const GPtrArray *items, FlowParameters *parameters, GError **error) {
  g_autoptr(GPtrArray) layers = g_ptr_array_new_with_free_func((GDestroyNotify)flow_projection_free);
  start_layer(layers, input, parameters);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    FlowProjection *last = flow_layers_last(layers);
    if (flow_reads_neighbour_of_item(flow_projection_program(last), item->expression)) {
      flow_layers_add_all(layers, items);
      flow_projection_seal(last);
      start_layer(layers, flow_projection_schema(last), parameters);
    }
    if (!flow_projection_define(flow_layers_last(layers), item->name, item->expression, error))
      return NULL;
  }
  return g_steal_pointer(&layers);
}

gboolean flow_layers_read_neighbours(const GPtrArray *layers) {
  for (guint i = 0; i < layers->len; i++)
    if (flow_projection_reads_neighbours(layers->pdata[i]))
      return TRUE;
  return FALSE;
}

FlowBatch *flow_layers_apply(const GPtrArray *layers, FlowBatch *batch, FlowStream *stream, GError **error) {
  FlowBatch *result = flow_projection_apply(layers->pdata[0], batch, stream, error);
  for (guint i = 1; result && i < layers->len; i++) {
    g_autoptr(FlowBatch) before = result;
    result = flow_projection_apply(layers->pdata[i], before, stream, error);
  }
  return result;
}
