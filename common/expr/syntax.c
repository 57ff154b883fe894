#include "common/expr/syntax.h"

#include "common/expr/place.h"
#include "common/types/error.h"
#include "common/types/stack.h"

#include <string.h>

gboolean flow_syntax_is_blank(const char *text) {
  return !text || !text[strspn(text, " \t\r\n")];
}

gboolean flow_syntax_may_descend(GError **error) {
  return !flow_stack_is_spent() ||
         flow_fail(error, FLOW_ERROR_STACK,
                   "An expression is too deep for what is left of the thread's stack. Split it into several named "
                   "items, or if this element ends a long chain, put a queue before it.");
}

void flow_syntax_free(FlowSyntax *syntax) {
  if (!syntax)
    return;
  g_ptr_array_unref(syntax->operands);
  g_ref_string_release(syntax->source);
  g_free(syntax->text);
  g_free(syntax);
}

gboolean flow_syntax_equal(const FlowSyntax *a, const FlowSyntax *b) {
  if (a->kind != b->kind)
    return FALSE;
  if (a->kind == FLOW_SYNTAX_FIELD)
    return a->field == b->field;
  if (g_strcmp0(a->text, b->text) != 0 || a->type != b->type || a->value.u != b->value.u ||
      a->is_column != b->is_column || a->operands->len != b->operands->len)
    return FALSE;
  for (guint i = 0; i < a->operands->len; i++) {
    if (!flow_syntax_equal(a->operands->pdata[i], b->operands->pdata[i]))
      return FALSE;
  }
  return TRUE;
}

guint flow_syntax_hash(const FlowSyntax *syntax) {
  if (syntax->kind == FLOW_SYNTAX_FIELD)
    return syntax->field;
  guint64 hash = syntax->value.u + (syntax->text ? g_str_hash(syntax->text) : 0);
  for (guint i = 0; i < syntax->operands->len; i++)
    hash = hash * 1000003 + flow_syntax_hash(syntax->operands->pdata[i]);
  return (guint)(hash ^ hash >> 32);
}

gboolean flow_syntax_fail(const FlowSyntax *place, GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *message = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  return flow_fail_at(place->source, place->begin, place->end, error, "%s", message);
}

const char *const *flow_syntax_aggregate_names(void) {
  static const char *const names[] = {"count",          "sum",   "avg",  "mean",   "min",    "max",    "var",
                                      "stddev",         "first", "last", "min_by", "max_by", "median", "quantile",
                                      "count_distinct", "ema",   "lag",  NULL};
  return names;
}

gboolean flow_syntax_is_aggregate(const FlowSyntax *syntax) {
  if (syntax->kind != FLOW_SYNTAX_CALL)
    return FALSE;
  if (g_str_equal(syntax->text, "min") || g_str_equal(syntax->text, "max"))
    return syntax->operands->len == 1;
  return g_strv_contains(flow_syntax_aggregate_names(), syntax->text);
}

gboolean flow_syntax_is_running(const FlowSyntax *syntax) {
  return syntax->kind == FLOW_SYNTAX_CALL && (g_str_equal(syntax->text, "ema") || g_str_equal(syntax->text, "lag"));
}
