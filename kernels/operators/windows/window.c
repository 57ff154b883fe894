#include "kernels/operators/windows/window.h"

#include "common/batch/reducing.h"
#include "common/batch/store.h"
#include "common/types/error.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/summary.h"
#include "kernels/operators/windows/broadcast.h"
#include "kernels/operators/windows/panes.h"
#include "kernels/operators/windows/sessions.h"
#include "kernels/operators/windows/values.h"

/* The most rows in a batch, whose windows stay open until its end, and in a step that needs memory for each row. */
enum { MOST_ROWS = 1 << 26, PIECE_ROWS = 1 << 22 };

typedef struct {
  FlowTransform base;
  FlowSummary *summary;           /* which owns the aggregation; or: */
  FlowWindowBroadcast *broadcast; /* beside these keys */
  GPtrArray *keys;
  FlowClock clock;
  FlowLedger ledger;
  FlowShelf shelf; /* of open panes or sessions */
  FlowPanes panes;
  FlowWindowValues *values; /* if there are statistics */
  FlowSchema *late_schema;
  gboolean (*take_late)(gpointer data, const FlowLateRows *late, GError **error);
  gpointer data;
} Window;

static gboolean has_sessions(const Window *window) {
  return window->clock.grid.kind == FLOW_WINDOWS_SESSIONS;
}

/* Puts every open record in the ledger's table. */
static void gather(Window *window, FlowWorkspace *work) {
  if (has_sessions(window))
    flow_sessions_gather(&window->ledger, &window->shelf, work);
  else
    flow_panes_gather(&window->panes, work);
}

/* Rows in */

/* The records of a reducer or a shelf cannot be renumbered where they are. */
static gboolean list_words(gpointer data, guint word, GArray *held, GError **error) {
  Window *window = data;
  FlowLedger *ledger = &window->ledger;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(ledger->device);
  if (window->values && flow_window_values_list(window->values, work, word, held))
    return flow_workspace_check(work, error);
  gather(window, work);
  flow_work_keep(work, &ledger->open, flow_ledger_place_on_device(ledger, work, ledger->open));
  if (window->broadcast)
    flow_window_broadcast_list(window->broadcast, ledger, work, word, held);
  if (!flow_workspace_check(work, error))
    return FALSE;
  flow_keeper_hold(held, ledger->open, FLOW_HEAD_WORDS + word);
  flow_clock_list(&window->clock, word, held);
  return TRUE;
}

static gboolean lift(Window *window, const FlowBatch *batch, FlowView *lifted, GError **error) {
  FlowKeeper keeper = {window->ledger.device, .list = list_words, .data = window};
  return flow_aggregation_lift(window->clock.aggregation, batch, &keeper, lifted, error);
}

static gboolean report_late(Window *window, FlowWorkspace *work, const FlowBatch *batch, FlowRef is_late,
                            GError **error) {
  if (!window->clock.time.is_set)
    return flow_workspace_check(work, error);
  FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  const FlowArrays *numbers = flow_work_select(work, batch->view.rows, is_late, &roots[FLOW_ROOT_ROW], 1);
  if (numbers->rows == 0)
    return flow_workspace_check(work, error);
  FlowScalar first;
  flow_work_fetch(work, numbers, 0, &first);
  roots[FLOW_ROOT_PREDICATE] = is_late;
  g_autoptr(FlowBatch) late = flow_work_batch(work, window->late_schema, batch->view.rows, roots, batch->dictionaries);
  return flow_workspace_check(work, error) &&
         window->take_late(window->data, &(FlowLateRows){late, numbers->rows, first.i}, error);
}

static gboolean add_piece(Window *window, FlowBatch *batch, GError **error) {
  g_auto(FlowView) lifted = {0};
  if (!lift(window, batch, &lifted, error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(window->ledger.device);
  FlowTimedRow row = flow_clock_advance(&window->clock, work, &lifted);
  FlowRef is_late = has_sessions(window) ? flow_sessions_add(&window->ledger, &window->shelf, work, lifted.rows, &row)
                                         : flow_panes_add(&window->panes, work, lifted.rows, &row);
  if (window->values)
    flow_window_values_add(window->values, work, lifted.rows, &row, is_late);
  if (window->broadcast)
    flow_window_broadcast_hold(window->broadcast, &window->ledger, work, batch, &row, is_late);
  return report_late(window, work, batch, is_late, error);
}

/* Whether something is stored for each row. */
static gboolean needs_pieces(const Window *window) {
  return has_sessions(window) || window->broadcast || window->values;
}

static gboolean try_ordered(Window *window, const FlowBatch *batch, gboolean *is_added, GError **error) {
  if (needs_pieces(window) || !flow_panes_expect_order(&window->panes, batch->view.rows))
    return TRUE;
  g_auto(FlowView) lifted = {0};
  if (!lift(window, batch, &lifted, error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(window->ledger.device);
  *is_added = flow_panes_add_ordered(&window->panes, work, &lifted);
  return flow_workspace_check(work, error);
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                        GError **error) {
  Window *window = (Window *)transform;
  /* Rows that are held back should not keep alive those that a filter has dropped, or a small pool's memory. */
  g_autoptr(FlowBatch) input = !window->broadcast          ? flow_batch_ref(batch)
                               : flow_batch_is_lent(batch) ? flow_batch_copy(batch, stream, error)
                                                           : flow_batch_store(batch, stream, error);
  gboolean is_added = FALSE;
  if (!input || !flow_ledger_start(&window->ledger, stream, error) || !try_ordered(window, input, &is_added, error))
    return FALSE;
  for (gint64 done = 0; !is_added && done < input->view.rows; done += PIECE_ROWS) {
    g_autoptr(FlowBatch) piece = flow_batch_slice(input, done, MIN(input->view.rows - done, PIECE_ROWS));
    if (!add_piece(window, piece, error))
      return FALSE;
  }
  return TRUE;
}

/* Windows out */

static gboolean summarise(Window *window, FlowWorkspace *work, const FlowArrays *closed, GPtrArray *output,
                          GError **error) {
  FlowBuilder *builder = work->builder;
  closed = flow_ledger_place_on_device(&window->ledger, work, closed);
  const FlowRef *words = flow_work_read(work, closed, NULL);
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowTerm bounds[] = {{flow_grid_start(&window->clock.grid, builder, words[FLOW_WORD_FIRST]), yes},
                       {flow_grid_end(&window->clock.grid, builder, words[FLOW_WORD_LAST]), yes}};
  return flow_summary_give(window->summary, work, closed->rows, bounds, words + FLOW_HEAD_WORDS, output, error);
}

static gboolean close_some(Window *window, GPtrArray *output, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(window->ledger.device);
  const FlowArrays *closed = has_sessions(window) ? flow_sessions_close(&window->ledger, &window->shelf, work)
                                                  : flow_panes_close(&window->panes, work);
  if (window->values && closed->rows > 0)
    closed = flow_window_values_complete(window->values, work, closed);
  if (!window->broadcast)
    return summarise(window, work, closed, output, error);
  flow_window_broadcast_learn(window->broadcast, &window->ledger, work, closed);
  return flow_workspace_check(work, error);
}

static gboolean give_more(FlowTransform *transform, G_GNUC_UNUSED FlowStream *stream, GPtrArray *output,
                          GError **error) {
  Window *window = (Window *)transform;
  while (output->len == 0 && flow_frontier_precedes(window->ledger.closed, window->clock.frontier))
    if (!close_some(window, output, error))
      return FALSE;
  return !window->broadcast || flow_window_broadcast_give(window->broadcast, &window->ledger, output, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output, GError **error) {
  Window *window = (Window *)transform;
  window->clock.frontier.mark = G_MAXUINT64;
  return flow_ledger_start(&window->ledger, stream, error);
}

gboolean flow_window_close_all(FlowTransform *transform, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                               GError **error) {
  Window *window = (Window *)transform;
  FlowLedger *ledger = &window->ledger;
  if (!flow_ledger_start(ledger, stream, error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  gather(window, work);
  const FlowArrays *open = flow_ledger_place(ledger, work, ledger->open, ledger->open->rows);
  if (open->rows > 0) {
    FlowRef last = flow_work_column(work, &open->at[FLOW_WORD_LAST]);
    flow_clock_close(&window->clock, work->builder, *flow_work_maxima(work, open->rows, &last, 1));
  }
  return flow_workspace_check(work, error);
}

gboolean flow_window_follow_senders(FlowTransform *transform, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                                    GError **error) {
  Window *window = (Window *)transform;
  guint64 mark = flow_senders_reach(window->clock.senders, 0);
  window->clock.frontier.mark = MAX(window->clock.frontier.mark, mark);
  return flow_ledger_start(&window->ledger, stream, error);
}

gboolean flow_window_keep_pace(FlowTransform *transform, FlowBatch *batch, FlowStream *stream,
                               G_GNUC_UNUSED GPtrArray *output, GError **error) {
  Window *window = (Window *)transform;
  if (!flow_ledger_start(&window->ledger, stream, error))
    return FALSE;
  if (!flow_senders_are_several(window->clock.senders))
    return TRUE;
  g_auto(FlowView) lifted = {0};
  if (!lift(window, batch, &lifted, error))
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  flow_clock_advance(&window->clock, work, &lifted);
  return flow_workspace_check(work, error);
}

/* Life cycle */

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Window *window = (Window *)transform;
  Window *other = (Window *)successor;
  if (!flow_summary_take_input(window->summary, other->summary))
    return FALSE;
  flow_schema_unref(window->late_schema);
  window->late_schema = flow_schema_ref(other->late_schema);
  return TRUE;
}

static void free_window(FlowTransform *transform) {
  Window *window = (Window *)transform;
  flow_panes_clear(&window->panes);
  flow_shelf_clear(&window->shelf);
  g_clear_pointer(&window->values, flow_window_values_free);
  flow_ledger_clear(&window->ledger);
  g_clear_pointer(&window->broadcast, flow_window_broadcast_free);
  if (window->summary)
    flow_summary_free(window->summary);
  else
    g_clear_pointer(&window->clock.aggregation, flow_aggregation_free);
  flow_clock_clear(&window->clock);
  g_clear_pointer(&window->keys, g_ptr_array_unref);
  flow_schema_unref(window->late_schema);
  g_free(window);
}

gboolean flow_window_check(const FlowWindowSettings *settings, GError **error) {
  gboolean has_time = !flow_syntax_is_blank(settings->time);
  if (!flow_lengths_check(&settings->lengths, has_time, error))
    return FALSE;
  if (!settings->broadcasts && flow_syntax_is_blank(settings->expr) && flow_syntax_is_blank(settings->by))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Set expr to the aggregates, such as \"n = count()\", or by to the keys, or both.");
  g_autoptr(FlowSyntax) time = has_time ? flow_parse_expression(settings->time, error) : NULL;
  return !has_time || time;
}

FlowSchema *flow_window_late_schema(const FlowSchema *input) {
  FlowSchema *schema = flow_schema_new_unframed(input);
  for (guint i = 0; i < input->n_fields; i++)
    flow_schema_append(schema, input->fields[i].name, input->fields[i].type);
  return schema;
}

static FlowAggregation *read_keys(Window *window, FlowSchema *input, const FlowWindowSettings *settings,
                                  FlowParameters *parameters, GError **error) {
  if (settings->broadcasts) {
    window->keys = flow_parse_optional_items(settings->by, error);
    return window->keys ? flow_aggregation_new(input, window->keys, parameters, error) : NULL;
  }
  window->summary = flow_summary_new(input, settings->expr, settings->by, parameters, error);
  return window->summary ? window->summary->aggregation : NULL;
}

/* Seals the aggregation, and gives the output's schema, borrowed. */
static FlowSchema *read_results(Window *window, FlowSchema *input, const char *expr, FlowParameters *parameters,
                                GError **error) {
  const FlowClock *clock = &window->clock;
  FlowType type = clock->time.type == FLOW_TYPE_TIMESTAMP ? FLOW_TYPE_TIMESTAMP : clock->grid.type;
  g_autoptr(FlowSchema) bounds = flow_schema_new();
  flow_schema_append(bounds, "window_start", type);
  flow_schema_append(bounds, "window_end", type);
  if (window->summary)
    return flow_summary_seal(window->summary, bounds, parameters, FLOW_RECORDS_DROP_KEYS, error)
               ? flow_projection_schema(window->summary->results)
               : NULL;
  if (clock->grid.kind == FLOW_WINDOWS_SLIDE) {
    flow_fail(error, FLOW_ERROR_SETTING,
              "broadcast=true needs each row to have one window, which sliding windows do not give. Unset slide.");
    return NULL;
  }
  window->broadcast = flow_window_broadcast_new(input, bounds, expr, parameters, clock->aggregation, error);
  if (!window->broadcast)
    return NULL;
  flow_aggregation_seal(clock->aggregation, FLOW_RECORDS_DROP_KEYS);
  return flow_window_broadcast_schema(window->broadcast);
}

FlowTransform *flow_window_new(FlowSchema *input, const FlowWindowSettings *settings, FlowParameters *parameters,
                               GError **error) {
  static const FlowTransformClass summary_methods = {process, drain, carry_on, .free = free_window};
  /* Its output has every input column, and so changes with any. */
  static const FlowTransformClass broadcast_methods = {process, drain, NULL, .free = free_window};
  Window *window = g_new0(Window, 1);
  g_autoptr(FlowTransform) transform = &window->base;
  *transform = (FlowTransform){settings->broadcasts ? &broadcast_methods : &summary_methods, .give_more = give_more};
  window->late_schema = flow_window_late_schema(input);
  window->take_late = settings->take_late;
  window->data = settings->data;

  FlowClock *clock = &window->clock;
  clock->has_runs = settings->runs;
  clock->aggregation = read_keys(window, input, settings, parameters, error);
  if (!clock->aggregation || !flow_time_init(&clock->time, settings->time, clock->aggregation, error) ||
      !flow_grid_init(&clock->grid, &settings->lengths, &clock->time, error))
    return NULL;
  clock->senders = clock->time.is_set && !clock->has_runs ? settings->senders : NULL;
  FlowSchema *schema = read_results(window, input, settings->expr, parameters, error);
  if (!schema)
    return NULL;
  transform->schema = flow_schema_ref(schema);
  flow_ledger_init(&window->ledger, clock, has_sessions(window) ? FLOW_SESSION_EXTRA_WORDS : 0);
  window->shelf = (has_sessions(window) ? flow_sessions_describe_shelf : flow_panes_describe_shelf)(&window->ledger);
  window->panes = (FlowPanes){&window->ledger, .shelf = &window->shelf};
  window->values = flow_window_values_new(&window->ledger);
  transform->most_rows = needs_pieces(window) ? PIECE_ROWS : MOST_ROWS;
  return g_steal_pointer(&transform);
}
