/* The values of a `params` property. They reach kernels as bindings, so changing them compiles nothing. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef struct FlowParameters FlowParameters;

/* The value of an expression that depends on no row. */
typedef struct {
  FlowType type;
  gboolean is_null;
  FlowScalar value; /* 0 for a string or a null */
  char *text;       /* of a string that is not null */
} FlowConstant;

/* `text` is a list of `name = constant expression`; NULL or blank gives none. */
FlowParameters *flow_parameters_new(const char *text, GError **error);
FlowParameters *flow_parameters_copy(const FlowParameters *parameters);
FlowParameters *flow_parameters_ref(FlowParameters *parameters);
void flow_parameters_unref(FlowParameters *parameters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowParameters, flow_parameters_unref)

/* Changes values in place, between batches, on the thread that uses them. Parameters that `text` leaves out keep their
 * values. Fails, and changes nothing, for an unknown name or a value that the parameter's type cannot hold. */
gboolean flow_parameters_update(FlowParameters *parameters, const char *text, GError **error);
/* Likewise, but an unknown name adds a parameter, so no program may have these yet. */
gboolean flow_parameters_extend(FlowParameters *parameters, const char *text, GError **error);
/* Takes the values of a changed copy, and any parameters that were added to it. */
void flow_parameters_assign(FlowParameters *parameters, const FlowParameters *values);
gboolean flow_parameters_contain(const FlowParameters *parameters, const char *name);

/* Parameters are numbered from 0, and keep their numbers and types. None is null. */
guint flow_parameters_count(const FlowParameters *parameters);
/* -1 if there is none of that name. */
gint flow_parameters_find(const FlowParameters *parameters, const char *name);
const char *flow_parameters_name(const FlowParameters *parameters, guint parameter);
const FlowConstant *flow_parameters_value(const FlowParameters *parameters, guint parameter);
/* Makes updates refuse text that is not a timestamp, for a string parameter that is read as one. */
void flow_parameters_require_timestamp(FlowParameters *parameters, guint parameter);

G_END_DECLS
