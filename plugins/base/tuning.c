#include "plugins/base/tuning.h"

#include "plugins/base/edits.h"

/* The application's threads */

static gboolean store(FlowTuning *tuning, const char *name, const char *text) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tuning->lock);
  if (tuning->is_running)
    return flow_edits_add(&tuning->edits, name, text);
  flow_edits_forget(&tuning->edits, name);
  flow_setup_set(tuning->setup, name, text);
  if (g_str_equal(name, FLOW_PARAMS))
    g_clear_pointer(&tuning->setup->parameters, flow_parameters_unref);
  return TRUE;
}

static void set_text(gpointer data, const char *name, const char *text) {
  FlowTuning *tuning = data;
  if (!store(tuning, name, text))
    flow_post_warning(tuning->element, FLOW_ERROR_SETTING,
                      "The change of %s is ignored. Too many changes of different parameters wait for a buffer.", name);
}

static char *get_text(gpointer data, const char *name) {
  FlowTuning *tuning = data;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tuning->lock);
  const char *text = NULL;
  return g_strdup(flow_edits_find_last(&tuning->edits, name, &text) ? text : flow_setup_get(tuning->setup, name));
}

void flow_tuning_end_call(FlowTuning *tuning, GParamSpec *spec) {
  g_mutex_lock(&tuning->lock);
  gboolean is_any_open = flow_edits_close(&tuning->edits);
  g_atomic_int_set(&tuning->has_edits, flow_edits_have_closed(&tuning->edits));
  g_mutex_unlock(&tuning->lock);
  if (is_any_open)
    g_object_notify_by_pspec(G_OBJECT(tuning->element), spec);
}

/* The streaming thread */

static const char *show_text(gpointer data, const char *name) {
  const FlowTuning *tuning = data;
  return flow_setup_get(tuning->tried ? tuning->tried : tuning->setup, name);
}

static void copy_texts(FlowSetup *setup, const FlowEdit *edit) {
  GHashTableIter texts;
  g_hash_table_iter_init(&texts, edit->texts);
  for (gpointer name, text; g_hash_table_iter_next(&texts, &name, &text);)
    flow_setup_set(setup, name, text);
}

/* Whether the expressions in force cannot be used as they are, as when a parameter of theirs is still to come. */
static gboolean is_incomplete(FlowTuning *tuning) {
  g_autoptr(FlowParameters) parameters = flow_parameters_copy(tuning->setup->parameters);
  g_autoptr(GError) reason = NULL;
  return !tuning->trial(tuning->element, parameters, FALSE, &reason);
}

/* The setup that some edits make of `before`, if it passes the trial. */
static FlowSetup *try_edits(FlowTuning *tuning, const FlowSetup *before, FlowEdit *const *edits, guint count,
                            FlowTake take, GError **error) {
  g_autoptr(FlowSetup) after = flow_setup_copy(before);
  for (guint i = 0; i < count; i++)
    copy_texts(after, edits[i]);
  /* With the same expressions nothing could read a new parameter, so its name must be a slip. */
  gboolean may_add =
      !flow_setups_differ_only_in_values(after, tuning->setup) || (take == FLOW_TAKE_FIRST && is_incomplete(tuning));
  for (guint i = 0; i < count; i++) {
    const char *text = g_hash_table_lookup(edits[i]->texts, FLOW_PARAMS);
    if (!(may_add ? flow_parameters_extend : flow_parameters_update)(after->parameters, text, error))
      return NULL;
  }
  tuning->tried = after;
  gboolean is_good = tuning->trial(tuning->element, after->parameters,
                                   !flow_setups_differ_only_in_values(after, tuning->setup), error);
  tuning->tried = NULL;
  return is_good ? g_steal_pointer(&after) : NULL;
}

typedef struct {
  GList *names; /* of the edit's properties */
  GError *reason;
} Refusal;

static Refusal *new_refusal(const FlowEdit *edit, GError *reason) {
  GList *names = g_list_sort(g_hash_table_get_keys(edit->texts), (GCompareFunc)g_strcmp0);
  return g_memdup2(&(Refusal){names, reason}, sizeof(Refusal));
}

static void free_refusal(gpointer data) {
  g_autofree Refusal *refusal = data;
  g_list_free(refusal->names);
  g_error_free(refusal->reason);
}

/* By now the properties read as they did before the edit. */
static void announce_refusal(gpointer data, gpointer element) {
  const Refusal *refusal = data;
  const GList *names = refusal->names;
  g_autoptr(GString) list = g_string_new(NULL);
  for (const GList *link = names; link; link = link->next)
    g_string_append_printf(list, "%s%s", !link->prev ? "" : link->next ? ", " : " and ", (const char *)link->data);
  flow_post_warning(element, FLOW_ERROR_SETTING, "The change of %s is ignored. %s", list->str,
                    refusal->reason->message);
  for (const GList *link = names; link; link = link->next)
    g_object_notify(element, link->data);
}

/* All at once is one trial however many there are, and lets an expression come before its parameters. */
static FlowSetup *review(FlowTuning *tuning, const GPtrArray *taken, FlowTake take, GPtrArray *refusals) {
  FlowEdit *const *edits = (FlowEdit *const *)taken->pdata;
  FlowSetup *best = taken->len > 1 ? try_edits(tuning, tuning->setup, edits, taken->len, take, NULL) : NULL;
  if (best)
    return best;
  for (guint i = 0; i < taken->len; i++) {
    GError *reason = NULL;
    FlowSetup *next = try_edits(tuning, best ? best : tuning->setup, &edits[i], 1, take, &reason);
    if (!next) {
      g_ptr_array_add(refusals, new_refusal(edits[i], reason));
      continue;
    }
    g_clear_pointer(&best, flow_setup_free);
    best = next;
  }
  return best;
}

/* Takes `next`. The caller holds the lock. */
static FlowSetup *put_in_force(FlowTuning *tuning, FlowSetup *next) {
  FlowSetup *present = tuning->setup;
  if (!flow_setups_differ_only_in_values(present, next)) {
    tuning->setup = next;
    return present;
  }
  flow_parameters_assign(present->parameters, next->parameters);
  flow_setup_set(present, FLOW_PARAMS, flow_setup_get(next, FLOW_PARAMS));
  flow_setup_free(next);
  return NULL;
}

FlowSetup *flow_tuning_take_up(FlowTuning *tuning, FlowTake take) {
  g_mutex_lock(&tuning->lock);
  g_autoptr(GPtrArray) taken = flow_edits_take(&tuning->edits, take == FLOW_TAKE_VALUES ? tuning->setup : NULL);
  g_mutex_unlock(&tuning->lock);

  g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(free_refusal);
  g_autoptr(FlowSetup) next = review(tuning, taken, take, refusals);
  /* A flush cuts short the question to the elements downstream, so it is asked again afterwards. */
  gboolean is_interrupted = flow_element_is_stopping(tuning->element);

  g_mutex_lock(&tuning->lock);
  FlowSetup *retired = next && !is_interrupted ? put_in_force(tuning, g_steal_pointer(&next)) : NULL;
  if (is_interrupted)
    flow_edits_give_back(taken);
  else
    flow_edits_remove(&tuning->edits, taken);
  g_atomic_int_set(&tuning->has_edits, flow_edits_have_closed(&tuning->edits));
  g_mutex_unlock(&tuning->lock);
  if (!is_interrupted)
    g_ptr_array_foreach(refusals, announce_refusal, tuning->element);
  return retired;
}

/* Life cycle */

void flow_tuning_init(FlowTuning *tuning, FlowElement *element, FlowTrial trial) {
  static const FlowLiveHooks hooks = {set_text, get_text, show_text};
  *tuning = (FlowTuning){element, trial, .setup = flow_setup_new()};
  g_mutex_init(&tuning->lock);
  flow_settings_hand_over_live(element, &hooks, tuning);
}

void flow_tuning_clear(FlowTuning *tuning) {
  flow_edits_clear(&tuning->edits);
  flow_setup_free(tuning->setup);
  g_mutex_clear(&tuning->lock);
}

gboolean flow_tuning_start(FlowTuning *tuning, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tuning->lock);
  FlowSetup *setup = tuning->setup;
  if (!setup->parameters)
    setup->parameters = flow_parameters_new(flow_setup_get(setup, FLOW_PARAMS), error);
  tuning->is_running = setup->parameters != NULL;
  return tuning->is_running;
}

void flow_tuning_stop(FlowTuning *tuning) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tuning->lock);
  tuning->is_running = FALSE;
}
