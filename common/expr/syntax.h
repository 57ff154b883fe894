/* Expressions as they were written, before names and types are checked. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

/* The parser refuses deeper expressions, so code that walks one may recurse. */
#define FLOW_SYNTAX_MOST_LEVELS 1000U
/* Of a property's text, each byte of which may take a few hundred when it is checked. */
#define FLOW_SYNTAX_MOST_MEBIBYTES 8U

typedef enum {
  FLOW_SYNTAX_LITERAL,
  FLOW_SYNTAX_NULL,
  FLOW_SYNTAX_NAME,      /* `text`: a bare name, or the one in col('...') */
  FLOW_SYNTAX_CALL,      /* `text`: the function, in lower case; the operands are its arguments */
  FLOW_SYNTAX_OPERATOR,  /* `text`: its usual spelling; for a chain such as a < b <= c, "< <=" */
  FLOW_SYNTAX_LIST,      /* [a, b], as a sweep's axis */
  FLOW_SYNTAX_NEIGHBOUR, /* a[dx, dy]: those three are the operands */
  FLOW_SYNTAX_FIELD,     /* input column number `field`; an operator turns a call that it computes itself into this */
} FlowSyntaxKind;

typedef struct {
  FlowSyntaxKind kind;
  char *source;     /* the whole property's text (a GRefString) */
  gsize begin, end; /* this expression's bytes in it */
  char *text;       /* also a string literal's value */
  FlowType type;    /* of a literal */
  FlowScalar value; /* of a literal */
  guint field;
  gboolean has_unit;   /* a literal such as 5min */
  gboolean is_column;  /* a name written as col('...'), which cannot be a parameter or a constant */
  guint height;        /* levels of operands below this */
  GPtrArray *operands; /* of FlowSyntax; never NULL */
} FlowSyntax;

/* One `name = expression` of a list. */
typedef struct {
  char *name; /* without `name =`: the column's name for a lone name, else the expression's text */
  gboolean is_named;
  FlowSyntax *expression;
} FlowItem;

/* Whether a property's text is NULL or only white space. */
gboolean flow_syntax_is_blank(const char *text);
/* One expression. */
FlowSyntax *flow_parse_expression(const char *text, GError **error);
/* One or more items, as an array that owns its FlowItem pointers. */
GPtrArray *flow_parse_items(const char *text, GError **error);
/* Likewise, but blank text gives no items. */
GPtrArray *flow_parse_optional_items(const char *text, GError **error);
void flow_syntax_free(FlowSyntax *syntax);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowSyntax, flow_syntax_free)

/* Whether two expressions are the same but for spacing, brackets and the case of functions. */
gboolean flow_syntax_equal(const FlowSyntax *a, const FlowSyntax *b);
/* The same for expressions that are equal. */
guint flow_syntax_hash(const FlowSyntax *syntax);
/* Sets a FLOW_ERROR_EXPRESSION that shows the source with the place marked, and returns FALSE. */
gboolean flow_syntax_fail(const FlowSyntax *place, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Whether this is a call of an aggregate, such as sum(x) or min(x), but not the row-wise min(x, y). */
gboolean flow_syntax_is_aggregate(const FlowSyntax *syntax);
/* Whether this is a call of one of the aggregates that only a scan has. */
gboolean flow_syntax_is_running(const FlowSyntax *syntax);
/* The names of the aggregates, then NULL. */
const char *const *flow_syntax_aggregate_names(void);

/* Fails if the stack is nearly spent. For each level of a walk of a syntax tree that takes much of it. */
gboolean flow_syntax_may_descend(GError **error);

G_END_DECLS
