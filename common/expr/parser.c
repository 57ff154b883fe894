/* Tokens to syntax, by precedence climbing. */
#include "common/expr/lexer.h"
#include "common/expr/place.h"
#include "common/expr/syntax.h"

#include <string.h>

/* Python's, loosest first. */
typedef enum {
  PRECEDENCE_NONE,
  PRECEDENCE_CONDITIONAL,
  PRECEDENCE_OR,
  PRECEDENCE_AND,
  PRECEDENCE_COMPARISON,
  PRECEDENCE_BIT_OR,
  PRECEDENCE_BIT_XOR,
  PRECEDENCE_BIT_AND,
  PRECEDENCE_SHIFT,
  PRECEDENCE_SUM,
  PRECEDENCE_PRODUCT,
  PRECEDENCE_POWER,
} Precedence;

typedef struct {
  char *source; /* a GRefString */
  GArray *tokens;
  const FlowToken *next;
  guint depth;
  GError **error;
} Parser;

static void parser_clear(Parser *parser) {
  g_clear_pointer(&parser->source, g_ref_string_release);
  g_clear_pointer(&parser->tokens, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

static FlowSyntax *parse(Parser *parser, Precedence loosest);

static gboolean is_symbol(const FlowToken *token, const char *symbol) {
  return token->kind == FLOW_TOKEN_SYMBOL && g_str_equal(token->text, symbol);
}

static gboolean is_string(const FlowToken *token) {
  return token->kind == FLOW_TOKEN_LITERAL && token->type == FLOW_TYPE_STRING;
}

static gboolean is_membership(const FlowToken *token) {
  return is_symbol(token, "in") || (is_symbol(token, "not") && is_symbol(token + 1, "in"));
}

static Precedence infix_precedence(const FlowToken *token) {
  static const struct {
    const char *symbol;
    Precedence precedence;
  } operators[] = {
      {"?", PRECEDENCE_CONDITIONAL}, {"or", PRECEDENCE_OR},         {"and", PRECEDENCE_AND},
      {"==", PRECEDENCE_COMPARISON}, {"!=", PRECEDENCE_COMPARISON}, {"<", PRECEDENCE_COMPARISON},
      {"<=", PRECEDENCE_COMPARISON}, {">", PRECEDENCE_COMPARISON},  {">=", PRECEDENCE_COMPARISON},
      {"|", PRECEDENCE_BIT_OR},      {"^", PRECEDENCE_BIT_XOR},     {"&", PRECEDENCE_BIT_AND},
      {"<<", PRECEDENCE_SHIFT},      {">>", PRECEDENCE_SHIFT},      {"+", PRECEDENCE_SUM},
      {"-", PRECEDENCE_SUM},         {"*", PRECEDENCE_PRODUCT},     {"/", PRECEDENCE_PRODUCT},
      {"//", PRECEDENCE_PRODUCT},    {"%", PRECEDENCE_PRODUCT},     {"**", PRECEDENCE_POWER},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(operators); i++) {
    if (is_symbol(token, operators[i].symbol))
      return operators[i].precedence;
  }
  return is_membership(token) ? PRECEDENCE_COMPARISON : PRECEDENCE_NONE;
}

static gboolean take(Parser *parser, const char *symbol) {
  gboolean found = is_symbol(parser->next, symbol);
  parser->next += found;
  return found;
}

static gboolean fail_at_next(const Parser *parser, const char *message) {
  return flow_fail_at(parser->source, parser->next->begin, parser->next->end, parser->error, "%s", message);
}

static const char *advice_for_name(const FlowToken *token) {
  if (flow_token_is_word(token, "is"))
    return " To test for null, write is_null(x).";
  if (flow_token_is_word(token, "between"))
    return " For a range, write low <= x <= high.";
  if (flow_token_is_word(token, "like"))
    return " To match text, write contains(s, 'part') or starts_with(s, 'part').";
  if (flow_token_is_word(token, "as") && token[1].kind == FLOW_TOKEN_NAME && is_symbol(token + 2, ")"))
    return " To cast, write the type as a function, such as f64(x).";
  if (flow_token_is_word(token, "as"))
    return " To name a result, write name = expression.";
  if (flow_token_is_word(token, "if") || flow_token_is_word(token - 1, "case"))
    return " To choose, write condition ? a : b.";
  if (flow_token_is_word(token - 1, "distinct"))
    return " To count distinct values, write count_distinct(x).";
  if (flow_token_is_word(token, "ascending") || flow_token_is_word(token, "descending"))
    return " A key of flowsort may end in asc or desc.";
  if (flow_token_is_word(token, "nulls") || flow_token_is_word(token + 1, "nulls"))
    return " flowsort puts nulls last. To have them first, sort by is_null(x) desc, x.";
  return token[-1].kind == FLOW_TOKEN_NAME ? " A column with a space in its name is written col('...')." : "";
}

/* Advice for habits from other languages. */
static const char *advice_for(const Parser *parser, const FlowToken *token) {
  if (is_symbol(token, "="))
    return " To compare, write ==.";
  if (is_symbol(token, "["))
    return " Only a name has neighbours: give the value one in an earlier item.";
  if (is_symbol(token, "<>"))
    return " To compare, write !=.";
  if (token->kind == FLOW_TOKEN_SYMBOL && g_ascii_isalpha(parser->source[token->begin]))
    return " A column named like a keyword is written col('...').";
  if (token->kind == FLOW_TOKEN_LITERAL &&
      (flow_token_is_word(token - 1, "date") || flow_token_is_word(token - 1, "timestamp") ||
       flow_token_is_word(token - 1, "interval")))
    return " A date is written timestamp('2024-02-29'), and a duration as 90d.";
  return token->kind == FLOW_TOKEN_NAME ? advice_for_name(token) : "";
}

static gboolean fail_expecting(const Parser *parser, const char *wanted) {
  const FlowToken *found = parser->next;
  g_autofree char *message = found->kind == FLOW_TOKEN_END
                                 ? g_strdup_printf("The expression ends where %s is expected.", wanted)
                                 : g_strdup_printf("Expected %s here.%s", wanted, advice_for(parser, found));
  return fail_at_next(parser, message);
}

static gboolean fail_too_deep(const Parser *parser) {
  return flow_fail_at(parser->source, parser->next[-1].begin, parser->next[-1].end, parser->error,
                      "The expression is more than %u brackets or operators deep. Split it into several named items.",
                      FLOW_SYNTAX_MOST_LEVELS);
}

/* A node that reaches from `begin` to the last token taken. */
static FlowSyntax *syntax_new(const Parser *parser, FlowSyntaxKind kind, const char *text, gsize begin) {
  FlowSyntax *syntax = g_new(FlowSyntax, 1);
  *syntax = (FlowSyntax){.kind = kind,
                         .source = g_ref_string_acquire(parser->source),
                         .begin = begin,
                         .end = parser->next[-1].end,
                         .text = g_strdup(text),
                         .operands = g_ptr_array_new_with_free_func((GDestroyNotify)flow_syntax_free)};
  return syntax;
}

/* Takes `operand`, which is NULL if parsing it failed. */
static gboolean add_operand(const Parser *parser, FlowSyntax *syntax, FlowSyntax *operand) {
  if (!operand)
    return FALSE;
  g_ptr_array_add(syntax->operands, operand);
  syntax->end = parser->next[-1].end;
  syntax->height = MAX(syntax->height, operand->height + 1);
  return syntax->height <= FLOW_SYNTAX_MOST_LEVELS || fail_too_deep(parser);
}

/* What follows an opening bracket: expressions between commas, and the closing one. */
static gboolean parse_operands(Parser *parser, FlowSyntax *syntax, const char *closing) {
  while (!take(parser, closing)) {
    if (!add_operand(parser, syntax, parse(parser, PRECEDENCE_CONDITIONAL)))
      return FALSE;
    if (!take(parser, ",") && !is_symbol(parser->next, closing))
      return fail_expecting(parser, *closing == ')' ? "',' or ')'" : "',' or ']'");
  }
  syntax->end = parser->next[-1].end;
  return TRUE;
}

static gboolean is_column_call(const FlowToken *token) {
  return flow_token_is_word(token, "col") && is_symbol(token + 1, "(") && is_string(token + 2) &&
         is_symbol(token + 3, ")");
}

static FlowSyntax *parse_call(Parser *parser, const FlowToken *name) {
  g_autofree char *function = g_ascii_strdown(name->text, -1);
  if (g_str_equal(function, "col")) {
    fail_at_next(parser, "col takes one name in single quotes, as in col('Fare (USD)').");
    return NULL;
  }
  if (g_str_equal(function, "count") && is_symbol(parser->next, "*") && is_symbol(parser->next + 1, ")"))
    parser->next++;
  g_autoptr(FlowSyntax) call = syntax_new(parser, FLOW_SYNTAX_CALL, function, name->begin);
  return parse_operands(parser, call, ")") ? g_steal_pointer(&call) : NULL;
}

/* Takes the name. */
static FlowSyntax *parse_neighbour(Parser *parser, FlowSyntax *name) {
  g_autoptr(FlowSyntax) neighbour = syntax_new(parser, FLOW_SYNTAX_NEIGHBOUR, NULL, name->begin);
  if (!add_operand(parser, neighbour, name) || !parse_operands(parser, neighbour, "]"))
    return NULL;
  if (neighbour->operands->len == 3)
    return g_steal_pointer(&neighbour);
  flow_syntax_fail(neighbour, parser->error, "A neighbour takes two offsets, across and down, as in a[-1, 0].");
  return NULL;
}

static FlowSyntax *parse_name(Parser *parser) {
  const FlowToken *first = parser->next;
  gboolean is_column = is_column_call(first);
  parser->next += is_column ? 4 : 1;
  if (!is_column && take(parser, "("))
    return parse_call(parser, first);
  FlowSyntax *name = syntax_new(parser, FLOW_SYNTAX_NAME, first[is_column ? 2 : 0].text, first->begin);
  name->is_column = is_column;
  return take(parser, "[") ? parse_neighbour(parser, name) : name;
}

static FlowSyntax *parse_bracketed(Parser *parser, gsize begin) {
  g_autoptr(FlowSyntax) inner = parse(parser, PRECEDENCE_CONDITIONAL);
  if (!inner || !(take(parser, ")") || fail_expecting(parser, "')'")))
    return NULL;
  inner->begin = begin;
  inner->end = parser->next[-1].end;
  return g_steal_pointer(&inner);
}

static FlowSyntax *parse_prefixed(Parser *parser, Precedence operand) {
  const FlowToken *symbol = parser->next - 1;
  g_autoptr(FlowSyntax) syntax = syntax_new(parser, FLOW_SYNTAX_OPERATOR, symbol->text, symbol->begin);
  return add_operand(parser, syntax, parse(parser, operand)) ? g_steal_pointer(&syntax) : NULL;
}

static FlowSyntax *parse_operand(Parser *parser) {
  const FlowToken *first = parser->next;
  if (first->kind == FLOW_TOKEN_NAME)
    return parse_name(parser);
  if (first->kind == FLOW_TOKEN_LITERAL) {
    parser->next++;
    FlowSyntax *literal = syntax_new(parser, FLOW_SYNTAX_LITERAL, first->text, first->begin);
    literal->type = first->type;
    literal->value = first->value;
    literal->has_unit = first->has_unit;
    return literal;
  }
  if (take(parser, "null"))
    return syntax_new(parser, FLOW_SYNTAX_NULL, NULL, first->begin);
  if (take(parser, "("))
    return parse_bracketed(parser, first->begin);
  if (take(parser, "not"))
    return parse_prefixed(parser, PRECEDENCE_COMPARISON);
  if (take(parser, "-") || take(parser, "+") || take(parser, "~"))
    return parse_prefixed(parser, PRECEDENCE_POWER);
  if (take(parser, "[")) {
    g_autoptr(FlowSyntax) list = syntax_new(parser, FLOW_SYNTAX_LIST, NULL, first->begin);
    return parse_operands(parser, list, "]") ? g_steal_pointer(&list) : NULL;
  }
  fail_expecting(parser, "a value");
  return NULL;
}

static void extend_operator(FlowSyntax *syntax, const char *word) {
  g_autofree char *so_far = syntax->text;
  syntax->text = g_strconcat(so_far, " ", word, NULL);
}

static gboolean parse_members(Parser *parser, FlowSyntax *syntax) {
  if (g_str_equal(syntax->text, "not") && take(parser, "in"))
    extend_operator(syntax, "in");
  if (take(parser, "["))
    return parse_operands(parser, syntax, "]");
  return take(parser, "(") ? parse_operands(parser, syntax, ")") : fail_expecting(parser, "a list such as (1, 2)");
}

static gboolean parse_comparison_chain(Parser *parser, FlowSyntax *syntax) {
  while (add_operand(parser, syntax, parse(parser, PRECEDENCE_BIT_OR))) {
    if (infix_precedence(parser->next) != PRECEDENCE_COMPARISON || is_membership(parser->next))
      return TRUE;
    if (syntax->operands->len > FLOW_SYNTAX_MOST_LEVELS)
      return fail_too_deep(parser);
    extend_operator(syntax, parser->next->text);
    parser->next++;
  }
  return FALSE;
}

/* What follows the infix operator that was just taken. */
static gboolean parse_right_side(Parser *parser, FlowSyntax *syntax, Precedence precedence) {
  if (precedence == PRECEDENCE_CONDITIONAL) {
    extend_operator(syntax, ":");
    return add_operand(parser, syntax, parse(parser, precedence)) &&
           (take(parser, ":") || fail_expecting(parser, "the ':' of condition ? a : b")) &&
           add_operand(parser, syntax, parse(parser, precedence));
  }
  if (precedence != PRECEDENCE_COMPARISON)
    return add_operand(parser, syntax, parse(parser, MIN(precedence + 1, PRECEDENCE_POWER)));
  if (!(is_membership(parser->next - 1) ? parse_members(parser, syntax) : parse_comparison_chain(parser, syntax)))
    return FALSE;
  return infix_precedence(parser->next) < PRECEDENCE_COMPARISON ||
         fail_at_next(parser, "Add brackets to show whether 'in' or the other operator comes first.");
}

static FlowSyntax *parse(Parser *parser, Precedence loosest) {
  if (parser->depth > FLOW_SYNTAX_MOST_LEVELS) {
    fail_too_deep(parser);
    return NULL;
  }
  if (!flow_syntax_may_descend(parser->error))
    return NULL;
  parser->depth++;
  FlowSyntax *syntax = parse_operand(parser);
  while (syntax && infix_precedence(parser->next) >= loosest) {
    const FlowToken *symbol = parser->next++;
    FlowSyntax *left = syntax;
    syntax = syntax_new(parser, FLOW_SYNTAX_OPERATOR, symbol->text, left->begin);
    if (!add_operand(parser, syntax, left) || !parse_right_side(parser, syntax, infix_precedence(symbol)))
      g_clear_pointer(&syntax, flow_syntax_free);
  }
  parser->depth--;
  return syntax;
}

static gboolean parser_start(Parser *parser, const char *text, GError **error) {
  if (text && strlen(text) > FLOW_SYNTAX_MOST_MEBIBYTES << 20) {
    flow_fail(error, FLOW_ERROR_EXPRESSION,
              "The text is longer than %u MiB. Put long lists of values in a file, and join that.",
              FLOW_SYNTAX_MOST_MEBIBYTES);
    return FALSE;
  }
  *parser = (Parser){.source = g_ref_string_new(text ? text : ""), .error = error};
  parser->tokens = flow_tokenise(parser->source, error);
  if (!parser->tokens)
    return FALSE;
  parser->next = &g_array_index(parser->tokens, FlowToken, 0);
  return parser->next->kind != FLOW_TOKEN_END || flow_fail(error, FLOW_ERROR_EXPRESSION, "The expression is empty.");
}

FlowSyntax *flow_parse_expression(const char *text, GError **error) {
  g_auto(Parser) parser = {0};
  g_autoptr(FlowSyntax) syntax = parser_start(&parser, text, error) ? parse(&parser, PRECEDENCE_CONDITIONAL) : NULL;
  if (!syntax || parser.next->kind == FLOW_TOKEN_END)
    return g_steal_pointer(&syntax);
  if (is_symbol(parser.next, ","))
    fail_at_next(&parser, "One expression is expected, not a list. Join conditions with 'and' or 'or'.");
  else
    fail_expecting(&parser, "an operator");
  return NULL;
}

static void item_free(gpointer data) {
  FlowItem *item = data;
  flow_syntax_free(item->expression);
  g_free(item->name);
  g_free(item);
}

/* Takes `name =` or `col('name') =`, if that comes next. */
static gboolean parse_item_name(Parser *parser, FlowItem *item) {
  const FlowToken *first = parser->next;
  gboolean is_column = is_column_call(first);
  const FlowToken *after = first + (is_column ? 4 : 1);
  if (first->kind == FLOW_TOKEN_END || !is_symbol(after, "="))
    return TRUE;
  if (first->kind != FLOW_TOKEN_NAME)
    return fail_at_next(parser, "This cannot be a name as it stands. Any name can be written col('...').");
  item->name = g_strdup(first[is_column ? 2 : 0].text);
  item->is_named = TRUE;
  if (!*item->name)
    return flow_fail_at(parser->source, first->begin, after[-1].end, parser->error, "A name cannot be empty.");
  parser->next = after + 1;
  return TRUE;
}

static gboolean parse_item(Parser *parser, FlowItem *item) {
  if (!parse_item_name(parser, item))
    return FALSE;
  const FlowSyntax *syntax = item->expression = parse(parser, PRECEDENCE_CONDITIONAL);
  if (!syntax)
    return FALSE;
  if (!item->is_named)
    item->name = syntax->kind == FLOW_SYNTAX_NAME
                     ? g_strdup(syntax->text)
                     : g_strndup(parser->source + syntax->begin, syntax->end - syntax->begin);
  return take(parser, ",") || parser->next->kind == FLOW_TOKEN_END || fail_expecting(parser, "an operator or ','");
}

GPtrArray *flow_parse_items(const char *text, GError **error) {
  g_auto(Parser) parser = {0};
  if (!parser_start(&parser, text, error))
    return NULL;
  g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
  while (parser.next->kind != FLOW_TOKEN_END) {
    FlowItem *item = g_new0(FlowItem, 1);
    g_ptr_array_add(items, item);
    if (!parse_item(&parser, item))
      return NULL;
  }
  return g_steal_pointer(&items);
}

GPtrArray *flow_parse_optional_items(const char *text, GError **error) {
  return flow_syntax_is_blank(text) ? g_ptr_array_new() : flow_parse_items(text, error);
}
