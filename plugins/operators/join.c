/* flowjoin: gives each row of a stream the columns of its matches in a table.
 *
 * The table is read to its end first, unless `ordered` says that it can be read beside the stream. With `asof`, a row's
 * match is the latest of the table that is not after it. */
#include "kernels/operators/joining/join.h"
#include "common/expr/syntax.h"
#include "plugins/base/junction.h"

G_DECLARE_FINAL_TYPE(FlowJoin, flow_join, FLOW, JOIN, FlowJunction)

struct _FlowJoin {
  FlowJunction parent;
  FlowJoinSettings settings;
};

G_DEFINE_FINAL_TYPE(FlowJoin, flow_join, FLOW_TYPE_JUNCTION)
GST_ELEMENT_REGISTER_DEFINE(flowjoin, "flowjoin", GST_RANK_NONE, flow_join_get_type())

static gboolean read_kind(FlowJunction *self, FlowJoinKind *kind, GError **error) {
  static const char *const names[] = {
      [FLOW_JOIN_INNER] = "inner", [FLOW_JOIN_LEFT] = "left", [FLOW_JOIN_CROSS] = "cross", NULL};
  int choice = FLOW_JOIN_INNER;
  gboolean is_read = flow_setting_choice(self, "how", names, &choice, error);
  *kind = (FlowJoinKind)choice;
  return is_read;
}

/* Leaves `*text` NULL for a blank setting. */
static gboolean read_items(FlowJunction *self, const char *name, const char **text, GError **error) {
  *text = flow_syntax_is_blank(flow_setting_text(self, name)) ? NULL : flow_setting_text(self, name);
  g_autoptr(GPtrArray) items = *text ? flow_parse_items(*text, error) : NULL;
  return !*text || items;
}

static gboolean check(FlowJunction *self, GError **error) {
  FlowJoinSettings *settings = &FLOW_JOIN(self)->settings;
  settings->is_ordered = flow_setting_flag(self, "ordered");
  if (!read_kind(self, &settings->kind, error) || !read_items(self, "on", &settings->on, error) ||
      !read_items(self, "asof", &settings->asof, error))
    return FALSE;
  gboolean has_condition = settings->on || settings->asof;
  if (settings->kind == FLOW_JOIN_CROSS && has_condition)
    return flow_fail(error, FLOW_ERROR_SETTING, "A cross join pairs all rows, so it takes neither `on` nor asof.");
  if (settings->kind != FLOW_JOIN_CROSS && !has_condition)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Set `on` to the keys, such as on=id, or asof to the time. To pair all rows, set how=cross.");
  if (settings->is_ordered && !settings->asof)
    return flow_fail(error, FLOW_ERROR_SETTING, "ordered=true needs asof, the time by which the inputs are ordered.");
  return TRUE;
}

static FlowCombiner *create(FlowJunction *self, FlowTributary *const *pads, G_GNUC_UNUSED guint n_pads,
                            GError **error) {
  return flow_join_new(&pads[0]->feed, &pads[1]->feed, &FLOW_JOIN(self)->settings, error);
}

/* A sink may ask, through the spread of its stream, before `check` has run. */
static gboolean keeps_tables(FlowJunction *self) {
  return !flow_setting_flag(self, "ordered");
}

static void flow_join_class_init(FlowJoinClass *klass) {
  flow_class_describe(klass, "Dataflow join", "Filter/Dataflow",
                      "Gives each row the columns of its matches in the table that comes to the pad named table: an "
                      "inner, left, cross or as-of join",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"id = range(4)\" ! flowjoin name=j on=id "
                      "! flowprint  flowsweepsrc axes=\"id = [1, 3], price = [9.5]\" ! j.table");
  FlowJunctionClass *junction_class = FLOW_JUNCTION_CLASS(klass);
  junction_class->check = check;
  junction_class->create = create;
  junction_class->keeps_tables = keeps_tables;
  flow_junction_class_add_input(junction_class, "sink");
  flow_junction_class_add_input(junction_class, "table");
  flow_class_add_text(klass, "on", "The keys, such as \"day, zone == id\": of both, or of the stream and of the table",
                      NULL);
  flow_class_add_text(
      klass, "how",
      "The kind of join: inner (drop rows with no match), left (give them nulls) or cross (pair all rows)", "inner");
  flow_class_add_text(klass, "asof",
                      "A time of both inputs, such as \"t\" or \"sold == quoted\": a row matches the latest row of the "
                      "table that is not after it",
                      NULL);
  flow_class_add_flag(klass, "ordered", "Both inputs are in the order of asof, so the table may be long or live",
                      FALSE);
}

static void flow_join_init(G_GNUC_UNUSED FlowJoin *self) {}
