/* Finds out whether some terms are affine in some unknowns, and with what coefficients. */
#pragma once

#include "common/expr/builder.h"

G_BEGIN_DECLS

/* Nodes that no unknown affects. A term is the sum of `offset` and of each factor that is present times its unknown.
 * It is null if `offset` is, or if one of those unknowns is. */
typedef struct {
  gboolean wraps; /* the numbers are u64s, not f64s */
  FlowTerm offset;
  FlowTerm factors[]; /* for each unknown; `valid` is whether it is present */
} FlowAffineForm;

/* A form for each of `count` terms in as many unknowns, or NULL. An unknown's value is a leaf, and its validity is one
 * too or is true. Only a float is affine in a float, and only an integer in an integer. */
GPtrArray *flow_affine_forms_find(FlowBuilder *builder, const FlowTerm *unknowns, const FlowTerm *terms, guint count);

G_END_DECLS
