#include "plugins/base/edits.h"

#include "common/expr/syntax.h"

/* An edit that a later one replaces is what remains if that one is refused, so it goes only when many wait. */
enum { MOST_REPLACED = 64, MOST_EDITS = 1024 };

static void free_edit(gpointer data) {
  g_autofree FlowEdit *edit = data;
  g_hash_table_unref(edit->texts);
  g_ptr_array_unref(edit->assigned);
}

/* Text that does not parse has a name that no parameter has, so that only more such text replaces it. */
static void list_assigned(GPtrArray *names, const char *params) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(params, NULL);
  if (!items)
    g_ptr_array_add(names, g_strdup(""));
  for (guint i = 0; items && i < items->len; i++)
    g_ptr_array_add(names, g_strdup(((FlowItem *)items->pdata[i])->name));
}

static gboolean replaces(const FlowEdit *later, const FlowEdit *edit) {
  for (guint i = 0; i < edit->assigned->len; i++)
    if (!g_ptr_array_find_with_equal_func(later->assigned, edit->assigned->pdata[i], g_str_equal, NULL))
      return FALSE;
  GHashTableIter texts;
  g_hash_table_iter_init(&texts, edit->texts);
  for (gpointer name; g_hash_table_iter_next(&texts, &name, NULL);)
    if (!g_hash_table_contains(later->texts, name))
      return FALSE;
  return TRUE;
}

static void mark_replaced(GQueue *edits, const FlowEdit *later) {
  for (GList *link = edits->head; link->data != later; link = link->next) {
    FlowEdit *edit = link->data;
    edit->is_replaced = edit->is_replaced || replaces(later, edit);
  }
}

static void drop_oldest_replaced(GQueue *edits) {
  for (GList *link = edits->head; link; link = link->next) {
    FlowEdit *edit = link->data;
    if (edit->is_replaced && !edit->is_taken) {
      g_queue_delete_link(edits, link);
      free_edit(edit);
      return;
    }
  }
}

/* A property that comes again begins another call, while notifications are still frozen. */
static FlowEdit *find_own(const GQueue *edits, const char *name) {
  for (const GList *link = edits->tail; link; link = link->prev) {
    FlowEdit *edit = link->data;
    if (edit->author == g_thread_self())
      return edit->is_closed || g_hash_table_contains(edit->texts, name) ? NULL : edit;
  }
  return NULL;
}

static FlowEdit *begin_edit(GQueue *edits) {
  if (edits->length >= MOST_REPLACED)
    drop_oldest_replaced(edits);
  if (edits->length >= MOST_EDITS)
    return NULL;
  FlowEdit *edit = g_new(FlowEdit, 1);
  *edit = (FlowEdit){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                     g_ptr_array_new_with_free_func(g_free), .author = g_thread_self()};
  g_queue_push_tail(edits, edit);
  return edit;
}

gboolean flow_edits_add(GQueue *edits, const char *name, const char *text) {
  FlowEdit *own = find_own(edits, name);
  FlowEdit *edit = own ? own : begin_edit(edits);
  if (!edit)
    return FALSE;
  edit->witness = NULL;
  edit->is_replaced = FALSE;
  g_hash_table_insert(edit->texts, (gpointer)name, g_strdup(text));
  if (g_str_equal(name, FLOW_PARAMS))
    list_assigned(edit->assigned, text);
  mark_replaced(edits, edit);
  return TRUE;
}

gboolean flow_edits_close(GQueue *edits) {
  GThread *self = g_thread_self();
  gboolean is_any_open = FALSE;
  for (GList *link = edits->head; link; link = link->next) {
    FlowEdit *edit = link->data;
    if (edit->is_closed)
      continue;
    edit->is_closed = edit->author == self || edit->witness == self;
    edit->witness = self;
    is_any_open |= !edit->is_closed;
  }
  return is_any_open;
}

static gboolean changes_expression(const FlowEdit *edit, const FlowSetup *setup) {
  GHashTableIter texts;
  g_hash_table_iter_init(&texts, edit->texts);
  for (gpointer name, text; g_hash_table_iter_next(&texts, &name, &text);)
    if (!g_str_equal(name, FLOW_PARAMS) && g_strcmp0(text, flow_setup_get(setup, name)) != 0)
      return TRUE;
  return FALSE;
}

GPtrArray *flow_edits_take(GQueue *edits, const FlowSetup *fixed) {
  GPtrArray *taken = g_ptr_array_new();
  for (GList *link = edits->head; link; link = link->next) {
    FlowEdit *edit = link->data;
    if (!edit->is_closed)
      continue;
    if (fixed && changes_expression(edit, fixed))
      break;
    edit->is_taken = TRUE;
    g_ptr_array_add(taken, edit);
  }
  return taken;
}

void flow_edits_give_back(const GPtrArray *taken) {
  for (guint i = 0; i < taken->len; i++)
    ((FlowEdit *)taken->pdata[i])->is_taken = FALSE;
}

void flow_edits_remove(GQueue *edits, const GPtrArray *taken) {
  for (guint i = 0; i < taken->len; i++) {
    g_queue_remove(edits, taken->pdata[i]);
    free_edit(taken->pdata[i]);
  }
}

gboolean flow_edits_have_closed(const GQueue *edits) {
  for (const GList *link = edits->head; link; link = link->next)
    if (((FlowEdit *)link->data)->is_closed)
      return TRUE;
  return FALSE;
}

gboolean flow_edits_find_last(const GQueue *edits, const char *name, const char **text) {
  for (const GList *link = edits->tail; link; link = link->prev)
    if (g_hash_table_lookup_extended(((FlowEdit *)link->data)->texts, name, NULL, (gpointer *)text))
      return TRUE;
  return FALSE;
}

void flow_edits_forget(GQueue *edits, const char *name) {
  for (GList *link = edits->head, *next; link; link = next) {
    next = link->next;
    FlowEdit *edit = link->data;
    g_hash_table_remove(edit->texts, name);
    if (g_str_equal(name, FLOW_PARAMS))
      g_ptr_array_set_size(edit->assigned, 0);
    if (g_hash_table_size(edit->texts) == 0) {
      g_queue_delete_link(edits, link);
      free_edit(edit);
    }
  }
}

void flow_edits_clear(GQueue *edits) {
  g_queue_clear_full(edits, free_edit);
}
