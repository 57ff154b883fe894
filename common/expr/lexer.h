/* Cuts an expression's text into tokens. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_TOKEN_END,
  FLOW_TOKEN_LITERAL, /* `type`, and `value` or, for a string, `text` */
  FLOW_TOKEN_NAME,    /* `text` */
  FLOW_TOKEN_SYMBOL,  /* `text`: the usual spelling of punctuation, an operator or `null`, so "and" for && and AND */
} FlowTokenKind;

typedef struct {
  FlowTokenKind kind;
  gsize begin, end; /* bytes of the source */
  char *text;
  FlowType type;
  FlowScalar value;
  gboolean has_unit; /* a literal such as 5min */
} FlowToken;

/* In any case. */
static inline gboolean flow_token_is_word(const FlowToken *token, const char *word) {
  return token->kind == FLOW_TOKEN_NAME && g_ascii_strcasecmp(token->text, word) == 0;
}

/* An array that owns its FlowTokens, of which the last is FLOW_TOKEN_END. */
GArray *flow_tokenise(const char *source, GError **error);
/* Whether a column of this name can be written without col('...'). */
gboolean flow_name_is_plain(const char *name);

G_END_DECLS
