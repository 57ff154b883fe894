#include "common/batch/view.h"

#include <string.h>

static FlowBinding copy_binding(const FlowBinding *binding) {
  if (binding->storage)
    flow_storage_ref(binding->storage);
  return *binding;
}

void flow_view_bind(FlowView *view, const FlowBuilder *builder, const FlowRef *roots, guint n_roots,
                    const FlowBinding *bindings) {
  g_autofree guint *slots = NULL;
  view->graph = flow_builder_finish(builder, roots, n_roots, &slots);
  view->bindings = g_new(FlowBinding, view->graph->n_slots);
  for (guint i = 0; i < view->graph->n_slots; i++)
    view->bindings[i] = copy_binding(&bindings[slots[i]]);
}

void flow_view_copy(FlowView *copy, const FlowView *view) {
  *copy = *view;
  flow_graph_ref(copy->graph);
  copy->bindings = g_new(FlowBinding, view->graph->n_slots);
  for (guint i = 0; i < view->graph->n_slots; i++)
    copy->bindings[i] = copy_binding(&view->bindings[i]);
}

void flow_view_clear(FlowView *view) {
  if (view->graph) {
    for (guint i = 0; i < view->graph->n_slots; i++)
      g_clear_pointer(&view->bindings[i].storage, flow_storage_unref);
    g_free(view->bindings);
    flow_graph_unref(view->graph);
  }
  *view = (FlowView){0};
}

/* The stage on top of one graph. Slots below the input's `n_slots` are the input's; the stage's own follow. */
typedef struct {
  FlowGraph *input, *output;
  guint *slots;
} Composition;

enum { REMEMBERED = 4 };

struct FlowStage {
  FlowGraph *graph;
  guint *slots;
  Composition recent[REMEMBERED];
  guint oldest;
};

FlowStage *flow_stage_new(const FlowBuilder *builder, const FlowRef *roots, guint n_roots) {
  FlowStage *stage = g_new0(FlowStage, 1);
  stage->graph = flow_builder_finish(builder, roots, n_roots, &stage->slots);
  return stage;
}

static void clear_composition(Composition *composition) {
  g_clear_pointer(&composition->input, flow_graph_unref);
  g_clear_pointer(&composition->output, flow_graph_unref);
  g_clear_pointer(&composition->slots, g_free);
}

void flow_stage_free(FlowStage *stage) {
  for (guint i = 0; i < REMEMBERED; i++)
    clear_composition(&stage->recent[i]);
  flow_graph_unref(stage->graph);
  g_free(stage->slots);
  g_free(stage);
}

static const Composition *compose(FlowStage *stage, FlowGraph *input) {
  for (guint i = 0; i < REMEMBERED; i++)
    if (stage->recent[i].input == input)
      return &stage->recent[i];

  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *inputs = g_new(FlowRef, input->n_roots);
  g_autofree FlowRef *roots = g_new(FlowRef, stage->graph->n_roots);
  flow_builder_import(builder, input, (FlowImport){0}, inputs);
  flow_builder_import(builder, stage->graph, (FlowImport){.first_slot = input->n_slots, .inputs = inputs}, roots);

  Composition *composition = &stage->recent[stage->oldest];
  stage->oldest = (stage->oldest + 1) % REMEMBERED;
  clear_composition(composition);
  composition->input = flow_graph_ref(input);
  composition->output = flow_builder_finish(builder, roots, stage->graph->n_roots, &composition->slots);
  return composition;
}

void flow_stage_apply(FlowStage *stage, const FlowView *input, const FlowBinding *bindings, FlowView *output) {
  const Composition *composition = compose(stage, input->graph);
  guint n_slots = composition->output->n_slots;
  guint n_inherited = input->graph->n_slots;
  *output = *input;
  output->graph = flow_graph_ref(composition->output);
  output->bindings = g_new(FlowBinding, n_slots);
  for (guint i = 0; i < n_slots; i++) {
    guint slot = composition->slots[i];
    output->bindings[i] =
        copy_binding(slot < n_inherited ? &input->bindings[slot] : &bindings[stage->slots[slot - n_inherited]]);
  }
}
