/* What expressions over one schema are lowered to: nodes in a builder, and the string steps that fill their tables.
 *
 * Parameter number i is bound to slot i, and the steps' values to the slots that follow. */
#pragma once

#include "common/expr/builder.h"
#include "common/expr/parameters.h"
#include "common/expr/string-step.h"
#include "common/expr/syntax.h"
#include "common/types/schema.h"

G_BEGIN_DECLS

/* What a[dx, dy] means in a program. */
typedef enum {
  FLOW_NEIGHBOURS_REFUSED,
  FLOW_NEIGHBOURS_OF_INPUTS, /* `a` must be an input column, which no item has replaced */
  FLOW_NEIGHBOURS_AS_NAMES,  /* just `a`: for finding types */
} FlowNeighbourUse;

typedef struct {
  FlowSchema *input;
  FlowParameters *parameters;
  FlowBuilder *builder;
  GArray *steps;            /* of FlowStringStep */
  GHashTable *step_numbers; /* each step, written out, to its place in `steps` */
  GHashTable *definitions;  /* names, to the FlowValues that earlier items gave them */
  FlowNeighbourUse neighbours;
} FlowProgram;

/* An expression, checked and lowered. */
typedef struct {
  FlowType type;
  FlowTerm term;
  guint dictionary;        /* of a string: the step that gives it */
  gboolean is_weak;        /* made of literals and parameters alone, so it leaves an f32 as it is */
  gboolean is_untyped;     /* a bare `null`: an i64 unless it is wanted as something else */
  gboolean reads_item;     /* made from an earlier item, which is a column even if its value is known */
  const FlowSyntax *place; /* for errors */
} FlowValue;

/* NULL stands for no columns, or no parameters. */
FlowProgram *flow_program_new(FlowSchema *input, FlowParameters *parameters);
void flow_program_free(FlowProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowProgram, flow_program_free)

FlowValue flow_program_column(FlowProgram *program, guint column);
FlowValue flow_program_parameter(FlowProgram *program, guint parameter);
FlowValue flow_program_constant(FlowProgram *program, const FlowConstant *constant);
/* FALSE if the value depends on the row or on a parameter. The constant's text belongs to the program. */
gboolean flow_program_get_constant(const FlowProgram *program, const FlowValue *value, FlowConstant *constant);

/* Makes later expressions see a value under a name, as they would a column. */
void flow_program_define(FlowProgram *program, const char *name, FlowValue value);
/* Likewise, but a value that is weak or untyped stays so. */
void flow_program_define_weak(FlowProgram *program, const char *name, FlowValue value);
/* NULL if nothing was defined under that name. */
const FlowValue *flow_program_definition(const FlowProgram *program, const char *name);
void flow_program_forget_definitions(FlowProgram *program);

/* Equal steps are added once. Returns the step's number, and sets its `is_single`. */
guint flow_program_add_step(FlowProgram *program, FlowStringStep step);
/* Valid until the next step is added. */
const FlowStringStep *flow_program_step(const FlowProgram *program, guint step);
/* Whether the dictionary that a step gives always has exactly one string. */
gboolean flow_program_has_one_string(const FlowProgram *program, guint step);
/* For the number of steps, the number of slots. */
guint flow_program_step_slot(const FlowProgram *program, guint step);

/* FALSE if the node is not a constant. */
gboolean flow_program_node_constant(const FlowProgram *program, FlowRef ref, FlowScalar *value);

G_END_DECLS
