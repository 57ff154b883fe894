/* Turns expressions over a schema into deferred columns and a longer predicate. But for neighbours, it launches
 * nothing: for each batch it binds parameters, and the tables that stand for string functions. Every operator takes its
 * expressions through one.
 */
#pragma once

#include "common/batch/batch.h"
#include "common/expr/program.h"

G_BEGIN_DECLS

typedef struct FlowProjection FlowProjection;

/* Its output starts with no columns, and the input's framing and sample rate. It keeps no pointer to syntax. */
FlowProjection *flow_projection_new(FlowSchema *input, FlowParameters *parameters);
void flow_projection_free(FlowProjection *projection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowProjection, flow_projection_free)

/* Checks an expression and appends it to the output as `name`, even if that is there already. If `defines`, later
 * expressions see it under that name, in place of any input column. */
gboolean flow_projection_add(FlowProjection *projection, const char *name, const FlowSyntax *expression,
                             gboolean defines, GError **error);
/* Appends an input column to the output as it is. */
void flow_projection_add_input(FlowProjection *projection, guint column);
/* Checks an expression, which later ones see as `name`, and leaves the output as it is. */
gboolean flow_projection_define(FlowProjection *projection, const char *name, const FlowSyntax *expression,
                                GError **error);
/* Appends what was defined as `name` to the output; FALSE if nothing was. */
gboolean flow_projection_add_defined(FlowProjection *projection, const char *name);
/* Appends the input's first columns, then what was defined for these FlowItems. A column that one replaces keeps its
 * place. */
void flow_projection_add_all(FlowProjection *projection, guint n_inputs, const GPtrArray *items);
/* Makes later expressions see the input's columns again, whatever was defined. */
void flow_projection_forget_names(FlowProjection *projection);
/* Drops the rows where `condition` is not true, and with them the framing. */
gboolean flow_projection_add_filter(FlowProjection *projection, const FlowSyntax *condition, GError **error);

/* For an operator that builds nodes of its own, which it may then append as columns with no name. */
FlowProgram *flow_projection_program(const FlowProjection *projection);
void flow_projection_add_node(FlowProjection *projection, FlowRef node);
/* Likewise for a value that may be null, under any name. */
void flow_projection_add_value(FlowProjection *projection, const char *name, const FlowValue *value);

/* The output so far, borrowed. Take a reference only when nothing more will be added. */
FlowSchema *flow_projection_schema(const FlowProjection *projection);
/* Ends the adding; batches may follow. */
void flow_projection_seal(FlowProjection *projection);
/* Once it is sealed: whether it reads neighbours. It then needs batches as FlowTransform's `takes_frames` gives them,
 * and stores the columns that would cost too much to compute again for each neighbour. */
gboolean flow_projection_reads_neighbours(const FlowProjection *projection);

/* Leaves the view's trail as it was. */
FlowBatch *flow_projection_apply(FlowProjection *projection, const FlowBatch *batch, FlowStream *stream,
                                 GError **error);

G_END_DECLS
