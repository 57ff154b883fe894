#include "kernels/operators/annotation.h"

#include "common/batch/stats.h"
#include "common/types/error.h"

struct FlowAnnotation {
  GPtrArray *items;
  FlowSchema *fields; /* the input's, the extra ones, and one with no name for each call */
  guint n_calls;
  FlowProjection *results;
};

/* A name that only an item gives, or NULL. */
static const FlowSyntax *find_item_name(const FlowAnnotation *annotation, const FlowParameters *parameters,
                                        const FlowSyntax *syntax) {
  const FlowSyntax *found = NULL;
  for (guint i = 0; !found && i < syntax->operands->len; i++)
    found = find_item_name(annotation, parameters, syntax->operands->pdata[i]);
  if (syntax->kind != FLOW_SYNTAX_NAME || flow_schema_find(annotation->fields, syntax->text) >= 0 ||
      flow_parameters_contain(parameters, syntax->text))
    return found;
  for (guint i = 0; i < annotation->items->len; i++) {
    const FlowItem *item = annotation->items->pdata[i];
    if (item->is_named && g_str_equal(item->name, syntax->text))
      return syntax;
  }
  return NULL;
}

/* If a call that failed reads an item, says that instead of offering a column with a similar name. */
static gboolean explain_failure(const FlowAnnotation *annotation, const FlowParameters *parameters,
                                const FlowSyntax *call, GError **error) {
  const FlowSyntax *name = find_item_name(annotation, parameters, call);
  if (!name)
    return FALSE;
  g_clear_error(error);
  return flow_syntax_fail(name, error,
                          "'%s' is an item of expr, but %s reads only the input's columns. Compute it in an element "
                          "before this one or, if it depends on its own past, with flowrecur.",
                          name->text, call->text);
}

static gboolean extract_calls(FlowAnnotation *annotation, const FlowParameters *parameters, FlowSyntax *syntax,
                              FlowCallTaker take, gpointer data, GError **error) {
  if (!flow_syntax_is_aggregate(syntax)) {
    for (guint i = 0; i < syntax->operands->len; i++)
      if (!extract_calls(annotation, parameters, syntax->operands->pdata[i], take, data, error))
        return FALSE;
    return TRUE;
  }
  FlowType type = FLOW_TYPE_I64;
  if (!take(data, syntax, &type, error))
    return explain_failure(annotation, parameters, syntax, error);
  syntax->kind = FLOW_SYNTAX_FIELD;
  syntax->field = annotation->fields->n_fields;
  flow_schema_append(annotation->fields, "", type);
  annotation->n_calls++;
  return TRUE;
}

static FlowSchema *list_fields(const FlowSchema *input, const FlowSchema *extra, GError **error) {
  g_autoptr(FlowSchema) fields = flow_schema_new_shaped_as(input);
  for (guint i = 0; i < input->n_fields; i++)
    flow_schema_append(fields, input->fields[i].name, input->fields[i].type);
  for (guint i = 0; extra && i < extra->n_fields; i++) {
    if (flow_schema_find(input, extra->fields[i].name) >= 0) {
      flow_fail(error, FLOW_ERROR_SETTING, "The result would have two columns named '%s'. Rename the input's.",
                extra->fields[i].name);
      return NULL;
    }
    flow_schema_append(fields, extra->fields[i].name, extra->fields[i].type);
  }
  return g_steal_pointer(&fields);
}

FlowAnnotation *flow_annotation_new(FlowSchema *input, const FlowSchema *extra, const char *expr,
                                    FlowParameters *parameters, FlowCallTaker take, gpointer data, GError **error) {
  g_autoptr(FlowAnnotation) annotation = g_new0(FlowAnnotation, 1);
  annotation->fields = list_fields(input, extra, error);
  GPtrArray *items = annotation->items = annotation->fields ? flow_parse_optional_items(expr, error) : NULL;
  if (!items)
    return NULL;
  guint n_named = annotation->fields->n_fields;
  for (guint i = 0; i < items->len; i++)
    if (!extract_calls(annotation, parameters, ((FlowItem *)items->pdata[i])->expression, take, data, error))
      return NULL;
  annotation->results = flow_projection_new(annotation->fields, parameters);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (!flow_projection_define(annotation->results, item->name, item->expression, error))
      return NULL;
  }
  flow_projection_add_all(annotation->results, n_named, items);
  flow_projection_seal(annotation->results);
  return g_steal_pointer(&annotation);
}

void flow_annotation_free(FlowAnnotation *annotation) {
  g_clear_pointer(&annotation->results, flow_projection_free);
  g_clear_pointer(&annotation->fields, flow_schema_unref);
  g_clear_pointer(&annotation->items, g_ptr_array_unref);
  g_free(annotation);
}

FlowSchema *flow_annotation_schema(const FlowAnnotation *annotation) {
  return flow_projection_schema(annotation->results);
}

guint flow_annotation_count_calls(const FlowAnnotation *annotation) {
  return annotation->n_calls;
}

gboolean flow_annotation_check_calls(const FlowAnnotation *annotation, GError **error) {
  return annotation->n_calls > 0 ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "expr has no aggregate, such as sum(x) or max(x). For what needs only the row itself, use flowmap.");
}

void flow_annotation_swap(FlowAnnotation *a, FlowAnnotation *b) {
  FlowAnnotation old = *a;
  *a = *b;
  *b = old;
}

gboolean flow_annotation_give(FlowAnnotation *annotation, FlowWorkspace *work, const FlowBatch *batch,
                              const FlowTerm *terms, FlowDictionary *const *dictionaries, GPtrArray *output,
                              GError **error) {
  g_autoptr(FlowBatch) fields = flow_work_extend(work, batch, annotation->fields, terms, dictionaries);
  if (!flow_workspace_check(work, error))
    return FALSE;
  FlowBatch *result = flow_projection_apply(annotation->results, fields, work->stream, error);
  if (!result)
    return FALSE;
  result->view.trail = flow_stats_extend_trail(batch->view.trail, work->stream);
  g_ptr_array_add(output, result);
  return TRUE;
}
