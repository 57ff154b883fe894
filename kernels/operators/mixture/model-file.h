/* A mixture as a text file. docs/mixtures.md describes the format, of which every version must stay readable. */
#pragma once

#include "kernels/operators/mixture/model.h"

G_BEGIN_DECLS

/* Fails unless the file is a whole and sound model. */
FlowMixtureModel *flow_mixture_model_load(const char *location, GError **error);
/* Whether saving is likely to work, so that a long fit is not made in vain. */
gboolean flow_mixture_check_destination(const char *location, GError **error);
/* Replaces the file in one step. It loads as the very same numbers. */
gboolean flow_mixture_model_save(const FlowMixtureModel *model, const char *location, GError **error);

G_END_DECLS
