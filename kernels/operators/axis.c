#include "kernels/operators/axis.h"

#include "common/expr/checker.h"
#include "common/expr/function.h"

enum { SLOT_START, SLOT_STEP, SLOT_STOP };
enum { SLOT_VALUES, SLOT_VALID };

static gboolean read_scalar(FlowProgram *program, const FlowValue *value, FlowScalar *scalar, GError **error) {
  FlowConstant constant = {0};
  if (!flow_check_constant(program, value, &constant, error))
    return FALSE;
  *scalar = constant.value;
  return !constant.is_null || flow_syntax_fail(value->place, error, "This cannot be null.");
}

static gboolean read_integer(FlowProgram *program, FlowValue value, const char *problem, FlowScalar *integer,
                             GError **error) {
  gboolean is_integer = flow_value_as_integer(program, &value);
  if (!read_scalar(program, &value, integer, error))
    return FALSE;
  return (is_integer && (value.type != FLOW_TYPE_U64 || integer->i >= 0)) ||
         flow_syntax_fail(value.place, error, "%s", problem);
}

static gboolean count_range(FlowAxis *axis, const FlowSyntax *call, GError **error) {
  if (axis->step.i == 0)
    return flow_syntax_fail(call, error, "The step of a range cannot be 0.");
  gboolean rises = axis->step.i > 0;
  if (rises ? axis->start.i >= axis->stop.i : axis->start.i <= axis->stop.i)
    return TRUE;
  guint64 span = rises ? axis->stop.u - axis->start.u : axis->start.u - axis->stop.u;
  guint64 size = (span - 1) / (rises ? axis->step.u : -axis->step.u) + 1;
  axis->size = (gint64)size;
  return size <= G_MAXINT64 || flow_syntax_fail(call, error, "This range has more than 2^63 - 1 values.");
}

static gboolean read_range(FlowAxis *axis, FlowProgram *program, const FlowSyntax *call, FlowValue *arguments,
                           GError **error) {
  guint count = call->operands->len;
  if (count < 1 || count > 3)
    return flow_syntax_fail(call, error,
                            "A range is written range(stop), range(start, stop) or range(start, stop, step).");
  gboolean is_time = count == 3 && !flow_type_is_number(arguments[0].type) && !flow_type_is_number(arguments[1].type);
  *axis = (FlowAxis){FLOW_AXIS_RANGE, is_time ? FLOW_TYPE_TIMESTAMP : FLOW_TYPE_I64, .step.i = 1};
  FlowScalar *targets[] = {count == 1 ? &axis->stop : &axis->start, &axis->stop, &axis->step};
  for (guint i = 0; i < count; i++) {
    if (is_time && i < 2 && !flow_value_convert(program, &arguments[i], FLOW_TYPE_TIMESTAMP, error))
      return FALSE;
    FlowValue argument = is_time && i < 2 ? flow_value_cast(program, arguments[i], FLOW_TYPE_I64) : arguments[i];
    if (!read_integer(program, argument,
                      "A range takes whole numbers that fit an i64, or two timestamps and a step. "
                      "For fractions, use linspace(start, stop, count).",
                      targets[i], error))
      return FALSE;
  }
  return count_range(axis, call, error);
}

static gboolean read_end(FlowProgram *program, FlowValue value, FlowScalar *end, GError **error) {
  if (!flow_type_is_number(value.type))
    return flow_syntax_fail(value.place, error, "The ends of a linspace are numbers, but this has type %s.",
                            flow_type_name(value.type));
  value = flow_value_cast(program, value, FLOW_TYPE_F64);
  return read_scalar(program, &value, end, error);
}

static gboolean read_linspace(FlowAxis *axis, FlowProgram *program, const FlowSyntax *call, FlowValue *arguments,
                              GError **error) {
  static const char bad_count[] = "The count of a linspace is a whole number from 0 to 2^63 - 1.";
  if (call->operands->len != 3)
    return flow_syntax_fail(call, error, "A linspace is written linspace(start, stop, count).");
  *axis = (FlowAxis){FLOW_AXIS_LINSPACE, .type = FLOW_TYPE_F64};
  FlowScalar count = {0};
  if (!read_end(program, arguments[0], &axis->start, error) || !read_end(program, arguments[1], &axis->stop, error) ||
      !read_integer(program, arguments[2], bad_count, &count, error))
    return FALSE;
  if (count.i < 0)
    return flow_syntax_fail(arguments[2].place, error, "%s", bad_count);
  axis->size = count.i;
  axis->step.f64 = (axis->stop.f64 - axis->start.f64) / (double)MAX(count.i - 1, 1);
  return isfinite(axis->step.f64) ||
         flow_syntax_fail(call, error, "The ends of a linspace, and the distance between them, must be finite.");
}

static gboolean read_list(FlowAxis *axis, FlowProgram *program, FlowValue *values, guint count, GError **error) {
  if (!flow_values_unify(program, values, count, error))
    return FALSE;
  FlowType type = count > 0 ? values[0].type : FLOW_TYPE_I64;
  gsize size = flow_type_size(type);
  *axis = (FlowAxis){FLOW_AXIS_LIST, type, count, .values = g_malloc_n(count, size),
                     .dictionary = type == FLOW_TYPE_STRING ? flow_dictionary_new() : NULL};
  for (guint i = 0; i < count; i++) {
    FlowConstant constant = {0};
    if (!flow_check_constant(program, &values[i], &constant, error))
      return FALSE;
    if (constant.text)
      constant.value.u = flow_dictionary_add(axis->dictionary, constant.text, strlen(constant.text));
    flow_scalar_store(type, axis->values + i * size, constant.value);
    if (constant.is_null) {
      axis->valid = axis->valid ? axis->valid : memset(g_malloc(count), TRUE, count);
      axis->valid[i] = FALSE;
    }
  }
  return TRUE;
}

static gboolean is_call_of(const FlowSyntax *syntax, const char *function) {
  return syntax->kind == FLOW_SYNTAX_CALL && g_str_equal(syntax->text, function);
}

/* Finds a range or linspace inside a larger expression, which the checker would call an unknown function. */
static const FlowSyntax *find_inner_axis(const FlowSyntax *syntax) {
  const FlowSyntax *found = NULL;
  for (guint i = 0; !found && i < syntax->operands->len; i++) {
    const FlowSyntax *operand = syntax->operands->pdata[i];
    found = is_call_of(operand, "range") || is_call_of(operand, "linspace") ? operand : find_inner_axis(operand);
  }
  return found;
}

gboolean flow_axis_init(FlowAxis *axis, const FlowSyntax *syntax, GError **error) {
  const FlowSyntax *inner = find_inner_axis(syntax);
  if (inner)
    return flow_syntax_fail(inner, error, "A %s must be a whole axis. Compute with its values in flowmap.",
                            inner->text);
  g_autoptr(FlowProgram) program = flow_program_new(NULL, NULL);
  if (syntax->kind == FLOW_SYNTAX_LIST || is_call_of(syntax, "range") || is_call_of(syntax, "linspace")) {
    g_autofree FlowValue *operands = flow_check_operands(program, syntax, error);
    if (!operands)
      return FALSE;
    if (syntax->kind == FLOW_SYNTAX_LIST)
      return read_list(axis, program, operands, syntax->operands->len, error);
    return (is_call_of(syntax, "range") ? read_range : read_linspace)(axis, program, syntax, operands, error);
  }
  if (syntax->kind == FLOW_SYNTAX_CALL && !flow_function_find(syntax->text))
    return flow_syntax_fail(syntax, error,
                            "There is no axis '%s'. An axis is range(...), linspace(...), a list [a, b] or one value.",
                            syntax->text);
  FlowValue value = {0};
  return flow_check(program, syntax, &value, error) && read_list(axis, program, &value, 1, error);
}

void flow_axis_clear(FlowAxis *axis) {
  g_free(axis->values);
  g_free(axis->valid);
  g_clear_pointer(&axis->dictionary, flow_dictionary_unref);
}

/* Constants, unlike scalars, give the values a range, by which back ends choose narrower arithmetic and keys. */
static FlowRef build_range(const FlowAxis *axis, FlowBuilder *builder, FlowRef position) {
  FlowRef offset = flow_build_binary(builder, FLOW_OP_MULTIPLY, position, flow_build_i64(builder, axis->step.i));
  return flow_build_binary(builder, FLOW_OP_ADD, offset, flow_build_i64(builder, axis->start.i));
}

/* As NumPy's, bit for bit: the last value is `stop` itself, where rounding would miss it. */
static FlowRef build_linspace(const FlowAxis *axis, FlowBuilder *builder, FlowRef position, guint first_slot) {
  FlowRef start = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_F64, first_slot + SLOT_START);
  FlowRef step = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_F64, first_slot + SLOT_STEP);
  FlowRef offset =
      flow_build_binary(builder, FLOW_OP_MULTIPLY, flow_build_cast(builder, FLOW_TYPE_F64, position), step);
  FlowRef value = flow_build_binary(builder, FLOW_OP_ADD, offset, start);
  gint64 last = axis->size - 1;
  if (last < 1 || (double)last * axis->step.f64 + axis->start.f64 == axis->stop.f64)
    return value;
  FlowRef is_last = flow_build_binary(builder, FLOW_OP_EQUAL, position, flow_build_i64(builder, last));
  FlowRef stop = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_F64, first_slot + SLOT_STOP);
  return flow_build_if(builder, is_last, stop, value);
}

FlowTerm flow_axis_build(const FlowAxis *axis, FlowBuilder *builder, FlowRef position, guint first_slot) {
  FlowTerm term = {.valid = flow_build_bool(builder, TRUE)};
  if (axis->kind == FLOW_AXIS_RANGE)
    term.value = build_range(axis, builder, position);
  else if (axis->kind == FLOW_AXIS_LINSPACE)
    term.value = build_linspace(axis, builder, position, first_slot);
  else
    term.value = flow_build_lookup(builder, FLOW_OP_GATHER, axis->type, first_slot + SLOT_VALUES, position);
  if (axis->valid)
    term.valid = flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_BOOL, first_slot + SLOT_VALID, position);
  return term;
}

gboolean flow_axis_bind(const FlowAxis *axis, FlowStream *stream, FlowBinding *bindings, GError **error) {
  if (axis->kind != FLOW_AXIS_LIST) {
    bindings[SLOT_START].scalar = axis->start;
    bindings[SLOT_STEP].scalar = axis->step;
    bindings[SLOT_STOP].scalar = axis->stop;
    return TRUE;
  }
  return flow_stream_upload_table(stream, axis->type, axis->values, axis->size, &bindings[SLOT_VALUES], error) &&
         (!axis->valid ||
          flow_stream_upload_table(stream, FLOW_TYPE_BOOL, axis->valid, axis->size, &bindings[SLOT_VALID], error));
}
