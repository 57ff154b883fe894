#include "kernels/operators/string-tables.h"

typedef struct {
  FlowDictionary *dictionary;
  guint64 version; /* when it was made, on the tables' clock; 0 if it has not been */
} Result;

struct FlowStringTables {
  const FlowProgram *program;
  FlowBinding *bindings; /* for each step */
  guint64 clock;
  Result results[]; /* for each step */
};

/* One step, on its way through the strings of its subject. */
typedef struct {
  const FlowStringStep *step;
  const FlowDictionary *subject, *other;
  FlowDictionary *result;
  GString *scratch;
} Pass;

FlowStringTables *flow_string_tables_new(const FlowProgram *program, FlowBinding *bindings) {
  FlowStringTables *tables = g_malloc0(sizeof *tables + program->steps->len * sizeof(Result));
  tables->program = program;
  tables->bindings = bindings + flow_program_step_slot(program, 0);
  return tables;
}

void flow_string_tables_free(FlowStringTables *tables) {
  for (guint i = 0; i < tables->program->steps->len; i++) {
    g_clear_pointer(&tables->results[i].dictionary, flow_dictionary_unref);
    g_clear_pointer(&tables->bindings[i].storage, flow_storage_unref);
  }
  g_free(tables);
}

FlowDictionary *flow_string_tables_dictionary(const FlowStringTables *tables, guint step) {
  return tables->results[step].dictionary;
}

/* Takes `dictionary`, which is NULL for a step that gives none. */
static void set_result(FlowStringTables *tables, guint step, FlowDictionary *dictionary) {
  g_clear_pointer(&tables->results[step].dictionary, flow_dictionary_unref);
  tables->results[step] = (Result){dictionary, ++tables->clock};
}

static FlowText text_of(const FlowDictionary *dictionary, guint32 code) {
  FlowText text = {0};
  text.bytes = flow_dictionary_get(dictionary, code, &text.length);
  return text;
}

static void update_source(FlowStringTables *tables, guint number, const FlowBatch *batch) {
  const FlowStringStep *step = flow_program_step(tables->program, number);
  const FlowDictionary *held = tables->results[number].dictionary;
  if (step->op == FLOW_STRING_COLUMN) {
    if (held != batch->dictionaries[step->subject])
      set_result(tables, number, flow_dictionary_ref(batch->dictionaries[step->subject]));
    return;
  }
  const char *text = step->text ? step->text : flow_parameters_value(tables->program->parameters, step->subject)->text;
  if (held && (step->text || g_str_equal(text, text_of(held, 0).bytes)))
    return;
  FlowDictionary *single = flow_dictionary_new();
  flow_dictionary_add(single, text, strlen(text));
  set_result(tables, number, single);
}

static FlowScalar compute(const Pass *pass, guint32 code) {
  FlowText text = text_of(pass->subject, code);
  switch (pass->step->op) {
  case FLOW_STRING_LOWER:
  case FLOW_STRING_UPPER:
    flow_string_change_case(pass->step->op, text, pass->scratch);
    return (FlowScalar){.u = flow_dictionary_add(pass->result, pass->scratch->str, pass->scratch->len)};
  case FLOW_STRING_MERGE: return (FlowScalar){.u = flow_dictionary_add(pass->result, text.bytes, text.length)};
  case FLOW_STRING_FIND:
    return (FlowScalar){.u = flow_dictionary_find(pass->other, text.bytes, text.length, &code) ? code : G_MAXUINT32};
  default: return flow_string_step_compute(pass->step, text, text_of(pass->other, 0));
  }
}

/* A new array of the step's value for each string. */
static void *compute_all(const Pass *pass) {
  if (pass->step->op == FLOW_STRING_RANK)
    return flow_dictionary_ranks(pass->subject);
  FlowType type = flow_string_step_type(pass->step);
  gsize size = flow_type_size(type);
  guint32 count = flow_dictionary_size(pass->subject);
  guint8 *values = g_malloc_n(count, size);
  for (guint32 code = 0; code < count; code++)
    flow_scalar_store(type, values + code * size, compute(pass, code));
  return values;
}

/* What the step's dictionary holds before its subject's strings are added. */
static FlowDictionary *start_dictionary(const FlowStringStep *step, const FlowDictionary *other) {
  FlowDictionary *dictionary = flow_string_op_gives_dictionary(step->op) ? flow_dictionary_new() : NULL;
  for (guint32 code = 0; step->op == FLOW_STRING_MERGE && code < flow_dictionary_size(other); code++) {
    FlowText text = text_of(other, code);
    flow_dictionary_add(dictionary, text.bytes, text.length);
  }
  return dictionary;
}

static gboolean run_step(FlowStringTables *tables, guint number, FlowStream *stream, GError **error) {
  const FlowStringStep *step = flow_program_step(tables->program, number);
  const FlowDictionary *other = tables->results[step->other].dictionary;
  g_autoptr(FlowDictionary) result = start_dictionary(step, other);
  g_autoptr(GString) scratch = g_string_new(NULL);
  Pass pass = {step, tables->results[step->subject].dictionary, other, result, scratch};
  g_autofree void *values = compute_all(&pass);

  FlowType type = flow_type_physical(flow_string_step_type(step));
  FlowBinding binding = {0};
  if (step->is_single)
    binding.scalar = flow_scalar_load(type, values);
  else if (!flow_stream_upload_table(stream, type, values, flow_dictionary_size(pass.subject), &binding, error))
    return FALSE;
  g_clear_pointer(&tables->bindings[number].storage, flow_storage_unref);
  tables->bindings[number] = binding;
  set_result(tables, number, g_steal_pointer(&result));
  return TRUE;
}

gboolean flow_string_tables_update(FlowStringTables *tables, const FlowBatch *batch, FlowStream *stream,
                                   GError **error) {
  const Result *results = tables->results;
  for (guint i = 0; i < tables->program->steps->len; i++) {
    const FlowStringStep *step = flow_program_step(tables->program, i);
    if (flow_string_op_is_source(step->op))
      update_source(tables, i, batch);
    else if (results[i].version < MAX(results[step->subject].version, results[step->other].version) &&
             !run_step(tables, i, stream, error))
      return FALSE;
  }
  return TRUE;
}
