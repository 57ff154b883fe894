#include "common/expr/string-value.h"

#include <string.h>

/* Its `bytes` are NULL unless the value is a literal. */
static FlowText literal_text(const FlowProgram *program, const FlowValue *value) {
  const char *text = flow_program_step(program, value->dictionary)->text;
  return (FlowText){text, text ? strlen(text) : 0};
}

static guint add_step(FlowProgram *program, FlowStringStep step, const FlowValue *subject, const FlowValue *other) {
  step.subject = subject->dictionary;
  step.other = other->dictionary;
  return flow_program_add_step(program, step);
}

/* What a step gives for the string in each row of its subject. */
static FlowRef look_up(FlowProgram *program, guint number, const FlowValue *subject) {
  const FlowStringStep *step = flow_program_step(program, number);
  FlowType type = flow_string_step_type(step);
  guint slot = flow_program_step_slot(program, number);
  return step->is_single ? flow_build_leaf(program->builder, FLOW_OP_SCALAR, type, slot)
                         : flow_build_lookup(program->builder, FLOW_OP_GATHER, type, slot, subject->term.value);
}

FlowRef flow_string_compute(FlowProgram *program, FlowStringStep step, const FlowValue *subject,
                            const FlowValue *other) {
  other = other ? other : subject;
  FlowText first = literal_text(program, subject);
  FlowText second = literal_text(program, other);
  if (first.bytes && second.bytes)
    return flow_build_constant(program->builder, flow_string_step_type(&step),
                               flow_string_step_compute(&step, first, second));
  return look_up(program, add_step(program, step, subject, other), subject);
}

FlowValue flow_string_in_case(FlowProgram *program, FlowStringOp op, FlowValue subject) {
  FlowText literal = literal_text(program, &subject);
  if (literal.bytes) {
    g_autoptr(GString) changed = g_string_new(NULL);
    flow_string_change_case(op, literal, changed);
    subject.dictionary = flow_program_add_step(program, (FlowStringStep){FLOW_STRING_LITERAL, .text = changed->str});
  } else {
    guint step = add_step(program, (FlowStringStep){.op = op}, &subject, &subject);
    subject.term.value = look_up(program, step, &subject);
    subject.dictionary = step;
  }
  return subject;
}

static gboolean is_always_null(const FlowProgram *program, const FlowValue *value) {
  FlowScalar valid = {0};
  return flow_program_node_constant(program, value->term.valid, &valid) && !valid.u;
}

void flow_strings_merge(FlowProgram *program, FlowValue *a, FlowValue *b) {
  /* Moving a single string needs no table. */
  gboolean moves_a = flow_program_has_one_string(program, a->dictionary) && !is_always_null(program, b);
  FlowValue *moved = moves_a ? a : b;
  FlowValue *kept = moves_a ? b : a;
  if (moved->dictionary != kept->dictionary && !is_always_null(program, moved)) {
    kept->dictionary = add_step(program, (FlowStringStep){.op = FLOW_STRING_MERGE}, moved, kept);
    moved->term.value = look_up(program, kept->dictionary, moved);
  }
  moved->dictionary = kept->dictionary;
}

static void set_integer(FlowProgram *program, FlowValue *value, FlowRef integer) {
  value->type = FLOW_TYPE_I64;
  value->term.value = flow_build_cast(program->builder, FLOW_TYPE_I64, integer);
}

void flow_strings_as_integers(FlowProgram *program, FlowValue *a, FlowValue *b, gboolean ordered) {
  if (flow_program_has_one_string(program, a->dictionary)) {
    FlowValue *single = a;
    a = b;
    b = single;
  }
  FlowRef first = 0;
  FlowRef second = 0;
  if (flow_program_has_one_string(program, ordered ? b->dictionary : a->dictionary)) {
    first = flow_string_compute(program, (FlowStringStep){.op = FLOW_STRING_COMPARE}, a, b);
    second = flow_build_i64(program->builder, 0);
  } else if (ordered) {
    flow_strings_merge(program, a, b);
    guint ranks = add_step(program, (FlowStringStep){.op = FLOW_STRING_RANK}, a, a);
    first = look_up(program, ranks, a);
    second = look_up(program, ranks, b);
  } else {
    first = a->term.value;
    second = a->dictionary == b->dictionary
                 ? b->term.value
                 : look_up(program, add_step(program, (FlowStringStep){.op = FLOW_STRING_FIND}, b, a), b);
  }
  set_integer(program, a, first);
  set_integer(program, b, second);
}
