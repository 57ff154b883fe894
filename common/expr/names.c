#include "common/expr/names.h"

#include "common/expr/function.h"
#include "common/expr/lexer.h"
#include "common/types/suggest.h"

enum { MOST_LISTED_NAMES = 12 };

static const struct {
  const char *name;
  double value;
} constants[] = {{"pi", G_PI}, {"nan", NAN}, {"inf", INFINITY}};

/* An earlier item, else an input column; FALSE if there is neither. */
static gboolean find_column(FlowProgram *program, const char *name, FlowValue *value) {
  const FlowValue *defined = flow_program_definition(program, name);
  gint column = defined || !*name ? -1 : flow_schema_find(program->input, name);
  if (defined || column >= 0)
    *value = defined ? *defined : flow_program_column(program, column);
  return defined || column >= 0;
}

gboolean flow_names_resolve(FlowProgram *program, const FlowSyntax *name, FlowValue *value, GError **error) {
  gint parameter = name->is_column ? -1 : flow_parameters_find(program->parameters, name->text);
  if (find_column(program, name->text, value))
    return parameter < 0 ||
           flow_syntax_fail(
               name, error,
               "'%s' is both a column and a parameter. Rename the parameter, or write col('%s') for the column.",
               name->text, name->text);
  if (parameter >= 0) {
    *value = flow_program_parameter(program, parameter);
    return TRUE;
  }
  gboolean is_column = name->is_column || flow_schema_find_unread(program->input, name->text);
  for (gsize i = 0; !is_column && i < G_N_ELEMENTS(constants); i++) {
    if (g_ascii_strcasecmp(name->text, constants[i].name) == 0) {
      *value = flow_program_constant(program, &(FlowConstant){FLOW_TYPE_F64, .value.f64 = constants[i].value});
      return TRUE;
    }
  }
  return flow_names_fail_column(program, name, error);
}

static gint compare_names(gconstpointer a, gconstpointer b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The input's in order, then the defined ones sorted, so that a message is the same run after run. */
static GPtrArray *list_columns(const FlowProgram *program) {
  GPtrArray *names = g_ptr_array_new();
  GHashTableIter definitions;
  g_hash_table_iter_init(&definitions, program->definitions);
  for (gpointer name = NULL; g_hash_table_iter_next(&definitions, &name, NULL);) {
    if (flow_schema_find(program->input, name) < 0)
      g_ptr_array_add(names, name);
  }
  g_ptr_array_sort(names, compare_names);
  for (guint i = 0, listed = 0; i < program->input->n_fields; i++) {
    const char *name = program->input->fields[i].name;
    if (*name && !g_str_has_prefix(name, FLOW_HIDDEN))
      g_ptr_array_insert(names, (gint)listed++, program->input->fields[i].name);
  }
  return names;
}

/* As it is written in an expression, between `quote`s unless it needs col('...'). */
static void append_name(GString *text, const char *name, const char *quote) {
  if (flow_name_is_plain(name)) {
    g_string_append_printf(text, "%s%s%s", quote, name, quote);
    return;
  }
  g_autoptr(GString) escaped = g_string_new(name);
  g_string_replace(escaped, "'", "''", 0);
  g_string_append_printf(text, "col('%s')", escaped->str);
}

static void append_columns(GString *text, const GPtrArray *names, guint n_columns) {
  for (guint i = 0; i < MIN(n_columns, MOST_LISTED_NAMES); i++) {
    g_string_append(text, i == 0 ? " The columns are " : ", ");
    append_name(text, names->pdata[i], "");
  }
  if (n_columns > MOST_LISTED_NAMES)
    g_string_append_printf(text, " and %u more", n_columns - MOST_LISTED_NAMES);
  g_string_append(text, n_columns > 0 ? "." : "");
}

/* Whether an unknown name may be text whose quotes were forgotten, or eaten by a shell. */
static gboolean may_be_text(const FlowSchema *input, const FlowSyntax *name) {
  gboolean is_text_likely = input->n_fields == 0;
  for (guint i = 0; i < input->n_fields; i++)
    is_text_likely |= input->fields[i].type == FLOW_TYPE_STRING;
  return is_text_likely && !name->is_column;
}

/* The format of video that has a channel of this name, if the input is video that lacks it; else NULL. */
static const char *find_video_format(const FlowSchema *input, const char *name) {
  if (!input->media || !g_str_has_prefix(input->media, "video"))
    return NULL;
  if (g_strv_contains((const char *[]){"r", "g", "b", "a", NULL}, name))
    return "RGBA";
  return g_strv_contains((const char *[]){"y", "u", "v", NULL}, name) ? "I420"
         : g_str_equal(name, "gray")                                  ? "GRAY8"
                                                                      : NULL;
}

gboolean flow_names_fail_column(const FlowProgram *program, const FlowSyntax *name, GError **error) {
  const char *reason = flow_schema_find_unread(program->input, name->text);
  if (reason)
    return flow_syntax_fail(name, error, "Column '%s' %s", name->text, reason);
  g_autoptr(GPtrArray) names = list_columns(program);
  guint n_columns = names->len;
  for (guint i = 0; !name->is_column && i < flow_parameters_count(program->parameters); i++)
    g_ptr_array_add(names, (gpointer)flow_parameters_name(program->parameters, i));
  const char *nearest = flow_suggest(name->text, (const char *const *)names->pdata, names->len);

  g_autoptr(GString) message = g_string_new(NULL);
  g_string_printf(message, "There is no column %s'%s'.", names->len > n_columns ? "or parameter " : "", name->text);
  const FlowFunction *function = name->is_column ? NULL : flow_function_find(name->text);
  const char *format = find_video_format(program->input, name->text);
  if (format) {
    append_columns(message, names, n_columns);
    g_string_append_printf(message, " Video has it after videoconvert ! video/x-raw,format=%s.", format);
  } else if (nearest) {
    g_string_append(message, " Did you mean ");
    append_name(message, nearest, "'");
    g_string_append_c(message, '?');
  } else if (function) {
    g_string_append_printf(message, " The function is written %s(%s).", name->text, *function->arguments ? "..." : "");
  } else {
    append_columns(message, names, n_columns);
    g_string_append(message, may_be_text(program->input, name) ? " Text goes in single quotes." : "");
  }
  return flow_syntax_fail(name, error, "%s", message->str);
}

gboolean flow_names_fail_function(const FlowSchema *input, const FlowSyntax *call, GError **error) {
  /* A name such as `Fare (USD)` parses as a call. */
  g_autofree char *written = g_strndup(call->source + call->begin, call->end - call->begin);
  if (flow_schema_find(input, written) >= 0) {
    g_autoptr(GString) column = g_string_new(NULL);
    append_name(column, written, "");
    return flow_syntax_fail(call, error, "A column with such a name is written %s.", column->str);
  }
  if (g_str_equal(call->text, "date") || g_str_equal(call->text, "date_trunc"))
    return flow_syntax_fail(call, error,
                            "There is no function '%s'. A date is written timestamp('2024-02-29'), and the start of a "
                            "time's day time_bucket(1d, t).",
                            call->text);
  g_autoptr(GPtrArray) names = g_ptr_array_new();
  flow_function_list_names(names);
  for (const char *const *aggregate = flow_syntax_aggregate_names(); *aggregate; aggregate++)
    g_ptr_array_add(names, (gpointer)*aggregate);
  const char *nearest = flow_suggest(call->text, (const char *const *)names->pdata, names->len);
  if (nearest)
    return flow_syntax_fail(call, error, "There is no function '%s'. Did you mean '%s'?", call->text, nearest);
  return flow_syntax_fail(call, error, "There is no function '%s'.", call->text);
}
