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

/* A stage on top of one graph. Slots below the input's `n_slots` are the input's; the stage's own follow. */
typedef struct {
  FlowGraph *stage, *input, *output;
  guint *slots;
} Composition;

enum { STAGE_REMEMBERS = 4, PROCESS_REMEMBERS = 251 };

struct FlowStage {
  FlowGraph *graph;
  guint *slots;
  Composition *recent[STAGE_REMEMBERS];
  guint oldest;
};

/* So that a pipeline that is built again, as for each request to a server, starts at full speed. */
static Composition *known[PROCESS_REMEMBERS];
static GMutex known_lock;

FlowStage *flow_stage_new(const FlowBuilder *builder, const FlowRef *roots, guint n_roots) {
  FlowStage *stage = g_new0(FlowStage, 1);
  stage->graph = flow_builder_finish(builder, roots, n_roots, &stage->slots);
  return stage;
}

static void clear_composition(gpointer data) {
  Composition *composition = data;
  flow_graph_unref(composition->stage);
  flow_graph_unref(composition->input);
  flow_graph_unref(composition->output);
  g_free(composition->slots);
}

static void release_composition(Composition *composition) {
  g_atomic_rc_box_release_full(composition, clear_composition);
}

void flow_stage_free(FlowStage *stage) {
  for (guint i = 0; i < STAGE_REMEMBERS; i++)
    g_clear_pointer(&stage->recent[i], release_composition);
  flow_graph_unref(stage->graph);
  g_free(stage->slots);
  g_free(stage);
}

const FlowGraph *flow_stage_graph(const FlowStage *stage) {
  return stage->graph;
}

static Composition *build_composition(FlowGraph *stage, FlowGraph *input) {
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *inputs = g_new(FlowRef, input->n_roots);
  g_autofree FlowRef *roots = g_new(FlowRef, stage->n_roots);
  flow_builder_import(builder, input, (FlowImport){0}, inputs);
  flow_builder_import(builder, stage, (FlowImport){.first_slot = input->n_slots, .inputs = inputs}, roots);
  Composition *composition = g_atomic_rc_box_new0(Composition);
  composition->stage = flow_graph_ref(stage);
  composition->input = flow_graph_ref(input);
  composition->output = flow_builder_finish(builder, roots, stage->n_roots, &composition->slots);
  return composition;
}

static Composition *get_composition(FlowGraph *stage, FlowGraph *input) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&known_lock);
  Composition **place = &known[((guintptr)stage * 31 + (guintptr)input) % PROCESS_REMEMBERS];
  if (!*place || (*place)->stage != stage || (*place)->input != input) {
    g_clear_pointer(place, release_composition);
    *place = build_composition(stage, input);
  }
  return g_atomic_rc_box_acquire(*place);
}

static const Composition *compose(FlowStage *stage, FlowGraph *input) {
  for (guint i = 0; i < STAGE_REMEMBERS && stage->recent[i]; i++)
    if (stage->recent[i]->input == input)
      return stage->recent[i];
  Composition **place = &stage->recent[stage->oldest++ % STAGE_REMEMBERS];
  g_clear_pointer(place, release_composition);
  *place = get_composition(stage->graph, input);
  return *place;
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
