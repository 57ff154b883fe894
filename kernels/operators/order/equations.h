/* A recurrence as it was written: its states and their types, how they start, and how a row changes them. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

typedef struct {
  const char *name;
  FlowType type;
  gboolean may_be_null; /* for some input */
} FlowState;

typedef struct {
  guint n_states;
  FlowState *states;
  GPtrArray *inits; /* a FlowItem for each state */
  GPtrArray *items;
} FlowEquations;

FlowEquations *flow_equations_new(FlowSchema *input, const char *init, const char *expr, gboolean has_neighbours,
                                  FlowParameters *parameters, GError **error);
void flow_equations_free(FlowEquations *equations);

/* These take a program over that input, whose definitions they replace, and write a term for each state. */

gboolean flow_equations_start(const FlowEquations *equations, FlowProgram *program, FlowTerm *terms, GError **error);
/* It leaves the states and the items defined. */
gboolean flow_equations_step(const FlowEquations *equations, FlowProgram *program, const FlowTerm *prior,
                             FlowTerm *terms, GError **error);
/* Leaves that stand for unknown states, and must not reach a graph. */
void flow_equations_name_unknowns(const FlowEquations *equations, FlowProgram *program, FlowTerm *terms);

G_END_DECLS
