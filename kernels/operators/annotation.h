/* The columns of an operator that gives a row for each of its input's: the input's, with the items of `expr` added or
 * replaced. The operator supplies the value of each aggregate in them. */
#pragma once

#include "common/batch/workspace.h"
#include "kernels/operators/projection.h"

G_BEGIN_DECLS

typedef struct FlowAnnotation FlowAnnotation;

/* Takes up a call for which flow_syntax_is_aggregate() holds, and gives the type of its value. The call lasts as long
 * as the annotation. */
typedef gboolean (*FlowCallTaker)(gpointer data, const FlowSyntax *call, FlowType *type, GError **error);

/* `take` gets each call in turn. `extra`, which may be NULL, has columns of the operator's own that `expr` may read,
 * and that follow the input's in the output. */
FlowAnnotation *flow_annotation_new(FlowSchema *input, const FlowSchema *extra, const char *expr,
                                    FlowParameters *parameters, FlowCallTaker take, gpointer data, GError **error);
void flow_annotation_free(FlowAnnotation *annotation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowAnnotation, flow_annotation_free)

/* Of the output, borrowed. */
FlowSchema *flow_annotation_schema(const FlowAnnotation *annotation);
guint flow_annotation_count_calls(const FlowAnnotation *annotation);
/* Fails if there are none. */
gboolean flow_annotation_check_calls(const FlowAnnotation *annotation, GError **error);
/* For going on with another input. */
void flow_annotation_swap(FlowAnnotation *a, FlowAnnotation *b);

/* Appends a batch with the rows and predicate of `batch` to `output`. `terms`, and `dictionaries` unless it is NULL,
 * have one for each extra column and then each call; the terms' index counts from the batch's first row. Fails if the
 * workspace has. */
gboolean flow_annotation_give(FlowAnnotation *annotation, FlowWorkspace *work, const FlowBatch *batch,
                              const FlowTerm *terms, FlowDictionary *const *dictionaries, GPtrArray *output,
                              GError **error);

G_END_DECLS
