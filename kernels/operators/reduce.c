#include "kernels/operators/reduce.h"

#include "common/expr/function.h"
#include "common/expr/names.h"
#include "common/types/error.h"
#include "kernels/operators/groups.h"
#include "kernels/operators/projection.h"

#include <string.h>

typedef struct {
  FlowTransform base;
  FlowGroups *groups;
  FlowProjection *results; /* the items of `expr`, over the keys and aggregates */
} Reduce;

/* Reading one item of `expr`. */
typedef struct {
  const FlowSchema *input;
  const FlowParameters *parameters;
  const GPtrArray *keys, *items;
  guint item;
  FlowGroups *groups;
} Scope;

static const FlowItem *find_item(const GPtrArray *items, guint count, const char *name) {
  for (guint i = 0; i < count; i++) {
    const FlowItem *item = items->pdata[i];
    if (strcmp(item->name, name) == 0)
      return item;
  }
  return NULL;
}

/* The key or earlier item that has this name. */
static const FlowItem *find_definition(const Scope *scope, const char *name) {
  const FlowItem *key = find_item(scope->keys, scope->keys->len, name);
  return key ? key : find_item(scope->items, scope->item, name);
}

/* Whether a name in the expression no longer means what it meant in `by`. */
static gboolean uses_new_name(const Scope *scope, const FlowSyntax *syntax) {
  const FlowItem *definition = syntax->kind == FLOW_SYNTAX_NAME ? find_definition(scope, syntax->text) : NULL;
  gboolean found = definition && !flow_syntax_equal(definition->expression, syntax);
  for (guint i = 0; i < syntax->operands->len; i++)
    found = found || uses_new_name(scope, syntax->operands->pdata[i]);
  return found;
}

/* Turns each aggregate, and each repetition of a key's expression, into a field of the groups. */
static gboolean extract_fields(const Scope *scope, FlowSyntax *syntax, GError **error) {
  if (flow_syntax_is_aggregate(syntax)) {
    if (!flow_groups_add_aggregate(scope->groups, syntax, &syntax->field, error))
      return FALSE;
    syntax->kind = FLOW_SYNTAX_FIELD;
    return TRUE;
  }
  if (syntax->kind == FLOW_SYNTAX_CALL && !flow_function_find(syntax->text))
    return flow_names_fail_function(scope->input, syntax, error);
  for (guint i = 0; i < scope->keys->len && syntax->kind != FLOW_SYNTAX_LITERAL; i++) {
    const FlowItem *key = scope->keys->pdata[i];
    if (flow_syntax_equal(key->expression, syntax) && !uses_new_name(scope, syntax)) {
      syntax->kind = FLOW_SYNTAX_FIELD;
      syntax->field = i;
      return TRUE;
    }
  }
  if (syntax->kind == FLOW_SYNTAX_NAME && !find_definition(scope, syntax->text) &&
      flow_schema_find(scope->input, syntax->text) >= 0 &&
      !(scope->parameters && flow_parameters_contain(scope->parameters, syntax->text)))
    return flow_syntax_fail(
        syntax, error, "Column '%s' must be in `by`, or inside an aggregate such as first() or sum().", syntax->text);
  for (guint i = 0; i < syntax->operands->len; i++)
    if (!extract_fields(scope, syntax->operands->pdata[i], error))
      return FALSE;
  return TRUE;
}

static GPtrArray *parse_list(const char *text, GError **error) {
  return flow_syntax_is_blank(text) ? g_ptr_array_new() : flow_parse_items(text, error);
}

/* Makes col('x') equal to a bare x wherever both can only mean the column, so that repetitions are found. */
static void drop_needless_col(const Scope *scope, guint n_keys_defined, FlowSyntax *syntax) {
  if (syntax->is_column && !(scope->parameters && flow_parameters_contain(scope->parameters, syntax->text)))
    syntax->is_column =
        flow_schema_find(scope->input, syntax->text) < 0 && !find_item(scope->keys, n_keys_defined, syntax->text);
  for (guint i = 0; i < syntax->operands->len; i++)
    drop_needless_col(scope, n_keys_defined, syntax->operands->pdata[i]);
}

/* Keys come first in any case, so `expr` need not list them, but may, as in SQL. */
static void drop_listed_keys(const GPtrArray *keys, GPtrArray *items) {
  for (guint i = items->len; i-- > 0;) {
    const FlowItem *item = items->pdata[i];
    const FlowItem *key = find_item(keys, keys->len, item->name);
    if (key && (!item->is_named || flow_syntax_equal(key->expression, item->expression)))
      g_ptr_array_remove_index(items, i);
  }
}

static gboolean check_names(const GPtrArray *keys, const GPtrArray *items, GError **error) {
  for (guint i = 0; i < keys->len + items->len; i++) {
    gboolean is_key = i < keys->len;
    const FlowItem *item = is_key ? keys->pdata[i] : items->pdata[i - keys->len];
    if (find_item(keys, MIN(i, keys->len), item->name) || (!is_key && find_item(items, i - keys->len, item->name)))
      return flow_syntax_fail(item->expression, error, "The result would have two columns named '%s'. Rename one.",
                              item->name);
  }
  return TRUE;
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                        GError **error) {
  return flow_groups_add(((Reduce *)transform)->groups, batch, stream, error);
}

static gboolean drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  Reduce *reduce = (Reduce *)transform;
  g_autoptr(FlowBatch) groups = flow_groups_finish(reduce->groups, stream, error);
  if (!groups || groups->view.rows == 0)
    return groups != NULL;
  FlowBatch *result = flow_projection_apply(reduce->results, groups, stream, error);
  if (result)
    g_ptr_array_add(output, result);
  return result != NULL;
}

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  return flow_schema_equal(transform->schema, successor->schema) &&
         flow_groups_take_input(((Reduce *)transform)->groups, ((Reduce *)successor)->groups);
}

static void free_reduce(FlowTransform *transform) {
  Reduce *reduce = (Reduce *)transform;
  flow_groups_free(reduce->groups);
  flow_projection_free(reduce->results);
  g_free(reduce);
}

static FlowProjection *project_results(Scope *scope, FlowParameters *parameters, GError **error) {
  for (scope->item = 0; scope->item < scope->items->len; scope->item++)
    if (!extract_fields(scope, ((FlowItem *)scope->items->pdata[scope->item])->expression, error))
      return NULL;
  g_autoptr(FlowProjection) results = flow_projection_new(flow_groups_schema(scope->groups), parameters);
  for (guint key = 0; key < scope->keys->len; key++)
    flow_projection_add_input(results, key);
  for (guint i = 0; i < scope->items->len; i++) {
    const FlowItem *item = scope->items->pdata[i];
    if (!flow_projection_add(results, item->name, item->expression, TRUE, error))
      return NULL;
  }
  flow_groups_seal(scope->groups);
  flow_projection_seal(results);
  return g_steal_pointer(&results);
}

FlowTransform *flow_reduce_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                               GError **error) {
  static const FlowTransformClass methods = {process, drain, carry_on, free_reduce};
  g_autoptr(GPtrArray) keys = parse_list(by, error);
  g_autoptr(GPtrArray) items = keys ? parse_list(expr, error) : NULL;
  if (!items)
    return NULL;
  if (keys->len + items->len == 0) {
    flow_fail(error, FLOW_ERROR_SETTING, "Nothing to compute. Set expr, as in expr=\"n = count()\", or by.");
    return NULL;
  }
  Scope scope = {input, parameters, keys, items, 0, NULL};
  for (guint i = 0; i < keys->len; i++)
    drop_needless_col(&scope, i, ((FlowItem *)keys->pdata[i])->expression);
  for (guint i = 0; i < items->len; i++)
    drop_needless_col(&scope, keys->len, ((FlowItem *)items->pdata[i])->expression);
  drop_listed_keys(keys, items);
  g_autoptr(FlowGroups) groups =
      check_names(keys, items, error) ? flow_groups_new(input, keys, parameters, error) : NULL;
  if (!groups)
    return NULL;
  scope.groups = groups;
  FlowProjection *results = project_results(&scope, parameters, error);
  if (!results)
    return NULL;
  Reduce *reduce = g_new(Reduce, 1);
  *reduce = (Reduce){
      {&methods, .schema = flow_schema_ref(flow_projection_schema(results))}, g_steal_pointer(&groups), results};
  return &reduce->base;
}
