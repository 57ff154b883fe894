#include "plugins/base/tuning.h"

void flow_tuning_init(FlowTuning *tuning) {
  *tuning = (FlowTuning){0};
  g_mutex_init(&tuning->lock);
}

static void forget_values(FlowTuning *tuning) {
  g_queue_clear_full(&tuning->updates, g_free);
  g_clear_pointer(&tuning->parameters, flow_parameters_unref);
}

void flow_tuning_clear(FlowTuning *tuning) {
  forget_values(tuning);
  g_mutex_clear(&tuning->lock);
}

void flow_tuning_set(FlowTuning *tuning, char *text) {
  g_mutex_lock(&tuning->lock);
  if (!tuning->is_running)
    forget_values(tuning);
  if (text)
    g_queue_push_tail(&tuning->updates, text);
  g_mutex_unlock(&tuning->lock);
}

gboolean flow_tuning_start(FlowTuning *tuning, GError **error) {
  g_mutex_lock(&tuning->lock);
  if (!tuning->parameters) {
    /* A bad text stays in the queue, and fails the next start too. */
    tuning->parameters = flow_parameters_new(g_queue_peek_head(&tuning->updates), error);
    if (tuning->parameters)
      g_free(g_queue_pop_head(&tuning->updates));
  }
  tuning->is_running = tuning->parameters != NULL;
  g_mutex_unlock(&tuning->lock);
  return tuning->is_running && flow_tuning_apply(tuning, error);
}

void flow_tuning_stop(FlowTuning *tuning) {
  g_mutex_lock(&tuning->lock);
  tuning->is_running = FALSE;
  g_mutex_unlock(&tuning->lock);
}

gboolean flow_tuning_apply(FlowTuning *tuning, GError **error) {
  gboolean is_applied = TRUE;
  g_mutex_lock(&tuning->lock);
  while (is_applied && !g_queue_is_empty(&tuning->updates)) {
    g_autofree char *text = g_queue_pop_head(&tuning->updates);
    is_applied = flow_parameters_update(tuning->parameters, text, error);
  }
  g_mutex_unlock(&tuning->lock);
  return is_applied;
}
