/* The values of a `params` property. They reach kernels as bindings, so changing them compiles nothing. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef struct FlowParameters FlowParameters;

/* `text` is a list of `name = constant expression`; NULL or blank gives none. */
FlowParameters *flow_parameters_new(const char *text, GError **error);
FlowParameters *flow_parameters_ref(FlowParameters *parameters);
void flow_parameters_unref(FlowParameters *parameters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowParameters, flow_parameters_unref)

/* Changes values in place, between batches, on the thread that uses them. Parameters that `text` leaves out keep their
 * values. Fails, and changes nothing, for an unknown name or a value that the parameter's type cannot hold. */
gboolean flow_parameters_update(FlowParameters *parameters, const char *text, GError **error);
gboolean flow_parameters_contain(const FlowParameters *parameters, const char *name);

G_END_DECLS
