/* One version of an operator's live settings: the text of each, and the parameters that the expressions read. */
#pragma once

#include "common/expr/parameters.h"

G_BEGIN_DECLS

#define FLOW_PARAMS "params"

typedef struct {
  GHashTable *texts;          /* from a property's static name to a GRefString, which copies share; none if unset */
  FlowParameters *parameters; /* NULL until the text of `params` has been read */
} FlowSetup;

FlowSetup *flow_setup_new(void);
/* With parameters of its own. */
FlowSetup *flow_setup_copy(const FlowSetup *setup);
void flow_setup_free(FlowSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowSetup, flow_setup_free)

const char *flow_setup_get(const FlowSetup *setup, const char *name);
/* Leaves the parameters as they are. `text` may be NULL. */
void flow_setup_set(FlowSetup *setup, const char *name, const char *text);
/* Whether a transform that was made for one of them serves the other, given its parameters' values. */
gboolean flow_setups_differ_only_in_values(const FlowSetup *a, const FlowSetup *b);

G_END_DECLS
