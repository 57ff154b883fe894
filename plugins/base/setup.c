#include "plugins/base/setup.h"

FlowSetup *flow_setup_new(void) {
  FlowSetup *setup = g_new0(FlowSetup, 1);
  setup->texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ref_string_release);
  return setup;
}

FlowSetup *flow_setup_copy(const FlowSetup *setup) {
  FlowSetup *copy = flow_setup_new();
  GHashTableIter texts;
  g_hash_table_iter_init(&texts, setup->texts);
  for (gpointer name, text; g_hash_table_iter_next(&texts, &name, &text);)
    g_hash_table_insert(copy->texts, name, g_ref_string_acquire(text));
  copy->parameters = flow_parameters_copy(setup->parameters);
  return copy;
}

void flow_setup_free(FlowSetup *setup) {
  g_hash_table_unref(setup->texts);
  g_clear_pointer(&setup->parameters, flow_parameters_unref);
  g_free(setup);
}

const char *flow_setup_get(const FlowSetup *setup, const char *name) {
  return g_hash_table_lookup(setup->texts, name);
}

void flow_setup_set(FlowSetup *setup, const char *name, const char *text) {
  if (text)
    g_hash_table_insert(setup->texts, (gpointer)name, g_ref_string_new(text));
  else
    g_hash_table_remove(setup->texts, name);
}

static gboolean has_expressions_of(const FlowSetup *setup, const FlowSetup *other) {
  GHashTableIter texts;
  g_hash_table_iter_init(&texts, other->texts);
  for (gpointer name, text; g_hash_table_iter_next(&texts, &name, &text);)
    if (!g_str_equal(name, FLOW_PARAMS) && g_strcmp0(text, flow_setup_get(setup, name)) != 0)
      return FALSE;
  return TRUE;
}

gboolean flow_setups_differ_only_in_values(const FlowSetup *a, const FlowSetup *b) {
  return has_expressions_of(a, b) && has_expressions_of(b, a) &&
         flow_parameters_count(a->parameters) == flow_parameters_count(b->parameters);
}
