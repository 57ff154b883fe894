#include "plugins/plot/series.h"

#include "common/expr/conversion.h"
#include "common/types/error.h"

static GPtrArray *parse_x(const char *x, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_items(flow_syntax_is_blank(x) ? "row = row()" : x, error);
  if (items && items->len > 1) {
    const FlowItem *second = items->pdata[1];
    flow_syntax_fail(second->expression, error, "x takes one expression. Only y may be a list.");
    return NULL;
  }
  return g_steal_pointer(&items);
}

static gboolean check_count(guint n_series, GError **error) {
  return n_series <= FLOW_MOST_SERIES ||
         flow_fail(error, FLOW_ERROR_SETTING, "A chart has at most %u series, but this would have %u. Name fewer in y.",
                   FLOW_MOST_SERIES, n_series);
}

gboolean flow_series_check(const char *x, const char *y, GError **error) {
  g_autoptr(GPtrArray) x_items = parse_x(x, error);
  g_autoptr(GPtrArray) y_items = x_items ? flow_parse_optional_items(y, error) : NULL;
  return y_items && check_count(y_items->len, error);
}

static gboolean mentions(const FlowSyntax *syntax, const char *name) {
  for (guint i = 0; i < syntax->operands->len; i++)
    if (mentions(syntax->operands->pdata[i], name))
      return TRUE;
  return syntax->kind == FLOW_SYNTAX_NAME && g_str_equal(syntax->text, name);
}

/* Columns that elements add to say where a row is would dwarf those that say what it holds. */
static gboolean is_position(const char *name) {
  static const char *const names[] = {"frame",      "px",    "py",    "time", "window_start",
                                      "window_end", "lower", "upper", NULL};
  return g_strv_contains(names, name);
}

static gboolean add_numbers(FlowProjection *projection, const FlowSchema *input, const FlowSyntax *x, GError **error) {
  const FlowSchema *output = flow_projection_schema(projection);
  for (int positions = FALSE; positions <= TRUE && output->n_fields == 1; positions++) {
    for (guint i = 0; i < input->n_fields; i++) {
      const FlowField *field = &input->fields[i];
      if (flow_type_is_number(field->type) && !mentions(x, field->name) && is_position(field->name) == positions)
        flow_projection_add_input(projection, i);
    }
  }
  if (output->n_fields > 1)
    return check_count(output->n_fields - 1, error);
  g_autofree char *columns = flow_schema_to_string(input);
  return flow_fail(error, FLOW_ERROR_SETTING, "Set y to what to plot: no column of numbers is left for it in (%s).",
                   columns);
}

static gboolean add_items(FlowProjection *projection, const GPtrArray *items, GError **error) {
  const FlowSchema *output = flow_projection_schema(projection);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (!flow_projection_add(projection, item->name, item->expression, item->is_named, error))
      return FALSE;
    FlowType type = output->fields[output->n_fields - 1].type;
    if (!flow_type_is_number(type))
      return flow_syntax_fail(item->expression, error, "y must be a number, but this has type %s. Only x may be one.",
                              flow_type_name(type));
  }
  return TRUE;
}

FlowProjection *flow_series_project(FlowSchema *input, const char *x, const char *y, GError **error) {
  g_autoptr(GPtrArray) x_items = parse_x(x, error);
  g_autoptr(GPtrArray) y_items = x_items ? flow_parse_optional_items(y, error) : NULL;
  if (!y_items)
    return NULL;
  const FlowItem *item = x_items->pdata[0];
  g_autoptr(FlowProjection) projection = flow_projection_new(input, NULL);
  if (!flow_projection_add(projection, item->name, item->expression, FALSE, error) ||
      !(y_items->len > 0 ? add_items(projection, y_items, error)
                         : add_numbers(projection, input, item->expression, error)))
    return NULL;
  flow_projection_seal(projection);
  return g_steal_pointer(&projection);
}
