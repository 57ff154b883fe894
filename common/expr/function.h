/* The table of functions and operators. It is kept in sections, a file each under functions/: a row gives the
 * arguments that a function takes, and the code that lowers it to nodes. */
#pragma once

#include "common/expr/conversion.h"

G_BEGIN_DECLS

typedef struct FlowFunction FlowFunction;

typedef struct {
  const FlowFunction *function;
  FlowProgram *program;
  const FlowSyntax *place;
  FlowValue *arguments; /* of the kinds that the table asks for; the lowering may change them */
  guint n_arguments;
  FlowValue result; /* starts as valid, and as weak if every argument is */
  GError **error;
} FlowCall;

struct FlowFunction {
  const char *name;
  /* A letter for each argument: `n` a number or bool, `i` an integer or bool, `b` a bool, `s` a string, `t` a
   * timestamp, `m` a number, bool or timestamp, `a` any. After the last, `?` makes it optional and `*` lets it repeat
   * or be absent. */
  const char *arguments;
  gboolean (*lower)(FlowCall *call);
  guint variant;          /* tells apart rows that share `lower`; often a FlowOp */
  gboolean handles_nulls; /* else the result is null wherever an argument is */
};

/* The sections. Each ends with a row whose name is NULL. */
extern const FlowFunction flow_arithmetic_functions[];
extern const FlowFunction flow_rounding_functions[];
extern const FlowFunction flow_maths_functions[];
extern const FlowFunction flow_logic_functions[];
extern const FlowFunction flow_cast_functions[];
extern const FlowFunction flow_calendar_functions[];
extern const FlowFunction flow_string_functions[];
extern const FlowFunction flow_position_functions[];

/* NULL if there is none. */
const FlowFunction *flow_function_find(const char *name);
/* Appends the name of each function, but of no operator. */
void flow_function_list_names(GPtrArray *names);
/* Checks the arguments and lowers the call. It may change the arguments, and `result` may be one of them. */
gboolean flow_function_call(FlowProgram *program, const char *name, const FlowSyntax *place, FlowValue *arguments,
                            guint n_arguments, FlowValue *result, GError **error);

/* For lowerings. */

/* Sets the result's type and value, and returns TRUE. */
gboolean flow_call_return(FlowCall *call, FlowType type, FlowRef value);
/* Makes the result null wherever `condition` is false. */
void flow_call_require(FlowCall *call, FlowRef condition);
/* An argument's value as a `type`, converted as C would: integers wrap. */
FlowRef flow_call_argument(const FlowCall *call, guint argument, FlowType type);
FlowRef flow_call_number(const FlowCall *call, FlowType type, double number);
/* These compute maths functions of constants at once, which the builder leaves alone. */
FlowRef flow_call_unary(const FlowCall *call, FlowOp op, FlowRef operand);
FlowRef flow_call_binary(const FlowCall *call, FlowOp op, FlowRef left, FlowRef right);
/* `op` of an integer node and a constant of its type. */
FlowRef flow_call_with_integer(const FlowCall *call, FlowOp op, FlowRef left, guint64 right);

G_END_DECLS
