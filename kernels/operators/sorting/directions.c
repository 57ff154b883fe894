/* The directions are blanked out, so that the ordinary parser sees every other token in its own place. */
#include "kernels/operators/sorting/directions.h"

#include "common/expr/lexer.h"
#include "common/expr/place.h"

#include <string.h>

static gboolean is_one_of(const FlowToken *token, const char *symbols) {
  return token->kind == FLOW_TOKEN_SYMBOL && !token->text[1] && strchr(symbols, token->text[0]);
}

static gboolean ends_value(const FlowToken *token) {
  return token->kind != FLOW_TOKEN_SYMBOL || is_one_of(token, ")]") || g_str_equal(token->text, "null");
}

/* A column may be named `desc`, so that is a direction only just after a value. */
static char *blank_directions(const char *text, const GArray *tokens, GArray *descends) {
  char *blanked = g_strdup(text);
  gint depth = 0;
  for (guint i = 1; i < tokens->len; i++) {
    const FlowToken *last = &g_array_index(tokens, FlowToken, i - 1);
    depth += is_one_of(last, "([") - is_one_of(last, ")]");
    if (depth != 0 || !(is_one_of(last + 1, ",") || last[1].kind == FLOW_TOKEN_END))
      continue;
    gboolean is_direction =
        i > 1 && ends_value(last - 1) && (flow_token_is_word(last, "asc") || flow_token_is_word(last, "desc"));
    if (is_direction)
      memset(blanked + last->begin, ' ', last->end - last->begin);
    g_array_append_vals(descends, &(gboolean){is_direction && flow_token_is_word(last, "desc")}, 1);
  }
  return blanked;
}

static void restore_source(FlowSyntax *syntax, char *source) {
  g_ref_string_release(syntax->source);
  syntax->source = g_ref_string_acquire(source);
  for (guint i = 0; i < syntax->operands->len; i++)
    restore_source(syntax->operands->pdata[i], source);
}

/* How an error shows a place. */
static char *show_place(const char *source, gsize place) {
  g_autoptr(GError) error = NULL;
  flow_fail_at(source, place, place, &error, "%s", "");
  return g_strdup(error->message);
}

static void restore_message(char *message, const char *blanked, const char *text, const GArray *tokens) {
  for (guint i = 0; i < 2 * tokens->len; i++) {
    const FlowToken *token = &g_array_index(tokens, FlowToken, i / 2);
    gsize place = i % 2 ? token->end : token->begin;
    g_autofree char *shown = show_place(blanked, place);
    g_autofree char *wanted = show_place(text, place);
    char *found = strstr(message, shown);
    for (gsize byte = 0; found && shown[byte]; byte++)
      found[byte] = wanted[byte];
  }
}

/* A column's number, as in SQL, or its name in quotes would leave the rows as they are. */
static gboolean check_key(const FlowSyntax *key, GError **error) {
  const FlowSyntax *value = key;
  while (value->kind == FLOW_SYNTAX_OPERATOR && value->operands->len == 1)
    value = value->operands->pdata[0];
  return value->kind != FLOW_SYNTAX_LITERAL ||
         flow_syntax_fail(key, error,
                          "This key is the same in every row, so it sorts nothing. To sort by a column, write its "
                          "name, without quotes, or col('...').");
}

GPtrArray *flow_parse_sort_keys(const char *text, GArray *descends, GError **error) {
  g_autoptr(GArray) tokens = flow_tokenise(text, error);
  if (!tokens)
    return NULL;
  guint known = descends->len;
  g_autofree char *blanked = blank_directions(text, tokens, descends);
  g_autoptr(GPtrArray) items = flow_parse_items(blanked, error);
  if (!items) {
    if (error)
      restore_message((*error)->message, blanked, text, tokens);
    return NULL;
  }
  g_autoptr(GRefString) source = g_ref_string_new(text);
  for (guint i = 0; i < items->len; i++) {
    FlowSyntax *key = ((FlowItem *)items->pdata[i])->expression;
    restore_source(key, source);
    if (!check_key(key, error))
      return NULL;
  }
  g_array_set_size(descends, known + items->len); /* the list may end in a comma */
  return g_steal_pointer(&items);
}
