#include "common/expr/lexer.h"

#include "common/expr/place.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

typedef struct {
  const char *source;
  const char *begin, *at; /* the token so far */
  GError **error;
} Lexer;

static gboolean fail(const Lexer *lexer, const char *message) {
  return flow_fail_at(lexer->source, lexer->begin - lexer->source, lexer->at - lexer->source, lexer->error, "%s",
                      message);
}

static gboolean starts_name(gunichar character) {
  return character == '_' || g_unichar_isalpha(character);
}

static const char *skip_name(const char *at) {
  while (*at == '_' || g_unichar_isalnum(g_utf8_get_char(at)) || g_unichar_ismark(g_utf8_get_char(at)))
    at = g_utf8_next_char(at);
  return at;
}

static void read_word(Lexer *lexer, FlowToken *token) {
  static const char *const keywords[] = {"and", "or", "not", "in", "null", NULL};
  lexer->at = skip_name(lexer->at);
  g_autofree char *lower = g_ascii_strdown(lexer->begin, lexer->at - lexer->begin);
  if (g_str_equal(lower, "true") || g_str_equal(lower, "false")) {
    *token = (FlowToken){.kind = FLOW_TOKEN_LITERAL, .type = FLOW_TYPE_BOOL, .value.u = lower[0] == 't'};
  } else if (g_strv_contains(keywords, lower)) {
    *token = (FlowToken){.kind = FLOW_TOKEN_SYMBOL, .text = g_steal_pointer(&lower)};
  } else {
    *token = (FlowToken){.kind = FLOW_TOKEN_NAME, .text = g_strndup(lexer->begin, lexer->at - lexer->begin)};
  }
}

static gboolean read_string(Lexer *lexer, FlowToken *token) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (lexer->at++; lexer->at[0] != '\'' || lexer->at[1] == '\''; lexer->at += *lexer->at == '\'' ? 2 : 1) {
    if (!*lexer->at)
      return fail(lexer, "This text has no closing quote. A quote inside text is doubled: 'it''s'.");
    g_string_append_c(text, *lexer->at);
  }
  lexer->at++;
  *token = (FlowToken){.kind = FLOW_TOKEN_LITERAL, .type = FLOW_TYPE_STRING, .text = g_strdup(text->str)};
  return TRUE;
}

static const char *skip_decimal(const char *at) {
  at += strspn(at, DIGITS);
  if (*at == '.')
    at += 1 + strspn(at + 1, DIGITS);
  if (*at != 'e' && *at != 'E')
    return at;
  const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
  return g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, DIGITS) : at;
}

/* Nanoseconds, or 0 for an unknown unit. */
static gint64 unit_length(const char *unit) {
  static const struct {
    const char *name;
    gint64 length;
  } units[] = {{"ns", 1},
               {"us", 1000},
               {"ms", 1000000},
               {"s", 1000000000},
               {"min", 60000000000},
               {"h", 3600000000000},
               {"d", 86400000000000}};
  for (gsize i = 0; i < G_N_ELEMENTS(units); i++) {
    if (g_str_equal(unit, units[i].name))
      return units[i].length;
  }
  return 0;
}

/* Works on the decimal digits, since a double holds neither 0.1s nor 1700000000.000000001s. */
static gboolean read_duration(const Lexer *lexer, const char *number, gint64 unit, FlowToken *token) {
  const __int128 most = (__int128)G_MAXINT64 * G_MAXINT64;
  __int128 length = 0;
  gint64 power = 0;
  const char *at = number;
  for (gboolean in_fraction = FALSE; *at == '.' || g_ascii_isdigit(*at); at++) {
    if (length > most / 10)
      return fail(lexer, "This duration has too many digits.");
    power -= in_fraction;
    in_fraction |= *at == '.';
    length = *at == '.' ? length : length * 10 + (__int128)(*at - '0') * unit;
  }
  gint64 exponent = *at ? g_ascii_strtoll(at + 1, NULL, 10) : 0;
  for (power += CLAMP(exponent, G_MININT, G_MAXINT); power < 0 && length != 0; power++, length /= 10) {
    if (length % 10 != 0)
      return fail(lexer, "A duration must be a whole number of nanoseconds.");
  }
  for (; power > 0 && length != 0 && length <= G_MAXINT64; power--)
    length *= 10;
  if (length > G_MAXINT64)
    return fail(lexer, "This duration is too long: the longest is about 292 years.");
  *token = (FlowToken){.kind = FLOW_TOKEN_LITERAL, .type = FLOW_TYPE_I64, .value.i = (gint64)length, .has_unit = TRUE};
  return TRUE;
}

static gboolean read_integer(const Lexer *lexer, const char *digits, guint base, FlowToken *token) {
  errno = 0;
  guint64 value = g_ascii_strtoull(digits, NULL, base);
  if (errno == ERANGE)
    return fail(lexer, "This integer does not fit in 64 bits. Write it as a float, such as 1e20.");
  FlowType type = value > G_MAXINT64 ? FLOW_TYPE_U64 : FLOW_TYPE_I64;
  *token = (FlowToken){.kind = FLOW_TOKEN_LITERAL, .type = type, .value.u = value};
  return TRUE;
}

static gboolean read_number(Lexer *lexer, FlowToken *token) {
  const char *begin = lexer->begin;
  gboolean is_hexadecimal = g_ascii_strncasecmp(begin, "0x", 2) == 0 && g_ascii_isxdigit(begin[2]);
  const char *end = is_hexadecimal ? begin + 2 + strspn(begin + 2, DIGITS "abcdefABCDEF") : skip_decimal(begin);
  lexer->at = skip_name(end);
  g_autofree char *number = g_strndup(begin, end - begin);
  if (lexer->at > end) {
    g_autofree char *unit = g_ascii_strdown(end, lexer->at - end);
    if (is_hexadecimal || unit_length(unit) == 0)
      return fail(lexer, "This is neither a number nor a duration, whose units are ns, us, ms, s, min, h and d. "
                         "A name that starts with a digit is written col('...').");
    return read_duration(lexer, number, unit_length(unit), token);
  }
  if (is_hexadecimal || !strpbrk(number, ".eE"))
    return read_integer(lexer, number, is_hexadecimal ? 16 : 10, token);
  *token = (FlowToken){.kind = FLOW_TOKEN_LITERAL, .type = FLOW_TYPE_F64, .value.f64 = g_ascii_strtod(number, NULL)};
  return isfinite(token->value.f64) || fail(lexer, "This number is too large for an f64.");
}

static gboolean read_symbol(Lexer *lexer, FlowToken *token) {
  /* Longer spellings come first. */
  static const struct {
    const char *spelling, *usual;
  } symbols[] = {{"&&", "and"}, {"||", "or"}, {"**", "**"}, {"//", "//"}, {"<<", "<<"}, {">>", ">>"},
                 {"<=", "<="},  {">=", ">="}, {"==", "=="}, {"!=", "!="}, {"<>", "<>"}, {"!", "not"}};
  token->kind = FLOW_TOKEN_SYMBOL;
  for (gsize i = 0; i < G_N_ELEMENTS(symbols); i++) {
    if (strncmp(lexer->at, symbols[i].spelling, strlen(symbols[i].spelling)) == 0) {
      lexer->at += strlen(symbols[i].spelling);
      token->text = g_strdup(symbols[i].usual);
      return TRUE;
    }
  }
  gunichar character = g_utf8_get_char(lexer->at);
  lexer->at = g_utf8_next_char(lexer->at);
  if (strchr("+-*/%&|^~<>=?:,()[]", *lexer->begin)) {
    token->text = g_strndup(lexer->begin, 1);
    return TRUE;
  }
  GUnicodeType kind = g_unichar_type(character);
  if (character == '"' || character == '`' || kind == G_UNICODE_INITIAL_PUNCTUATION ||
      kind == G_UNICODE_FINAL_PUNCTUATION)
    return fail(lexer, "Text goes in plain single quotes, and a column with an unusual name in col('...').");
  g_autofree char *message = g_strdup_printf("This character (U+%04X) has no meaning in an expression. "
                                             "A column with it in its name is written col('...').",
                                             character);
  return fail(lexer, message);
}

static gboolean read_token(Lexer *lexer, FlowToken *token) {
  while (g_unichar_isspace(g_utf8_get_char(lexer->at)))
    lexer->at = g_utf8_next_char(lexer->at);
  const char *at = lexer->begin = lexer->at;
  if (!*at)
    return TRUE;
  if (*at == '\'')
    return read_string(lexer, token);
  if (g_ascii_isdigit(at[0]) || (at[0] == '.' && g_ascii_isdigit(at[1])))
    return read_number(lexer, token);
  if (!starts_name(g_utf8_get_char(at)))
    return read_symbol(lexer, token);
  read_word(lexer, token);
  return TRUE;
}

static void token_clear(gpointer token) {
  g_free(((FlowToken *)token)->text);
}

GArray *flow_tokenise(const char *source, GError **error) {
  const char *invalid = NULL;
  if (!g_utf8_validate(source, -1, &invalid)) {
    g_autofree char *shown = g_utf8_make_valid(source, -1);
    flow_fail_at(shown, invalid - source, invalid - source, error, "The text is not UTF-8.");
    return NULL;
  }
  g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(FlowToken));
  g_array_set_clear_func(tokens, token_clear);
  Lexer lexer = {.source = source, .at = source, .error = error};
  for (;;) {
    FlowToken token = {.kind = FLOW_TOKEN_END};
    gsize last_end = lexer.at - source;
    if (!read_token(&lexer, &token))
      return NULL;
    /* The end is marked just after the last token, not on a blank line below it. */
    token.begin = token.kind == FLOW_TOKEN_END ? last_end : (gsize)(lexer.begin - source);
    token.end = token.kind == FLOW_TOKEN_END ? last_end : (gsize)(lexer.at - source);
    g_array_append_val(tokens, token);
    if (token.kind == FLOW_TOKEN_END)
      return g_steal_pointer(&tokens);
  }
}

gboolean flow_name_is_plain(const char *name) {
  g_autoptr(GArray) tokens = flow_tokenise(name, NULL);
  const FlowToken *first = tokens ? &g_array_index(tokens, FlowToken, 0) : NULL;
  return first && first->kind == FLOW_TOKEN_NAME && g_str_equal(first->text, name);
}
