/* An operator's `params`: set from any thread, and taken up by the streaming thread between buffers. */
#pragma once

#include "common/expr/parameters.h"

G_BEGIN_DECLS

typedef struct {
  GMutex lock;
  gboolean is_running;
  GQueue updates; /* texts; each names only some of the parameters, so none may replace another */
  FlowParameters *parameters;
} FlowTuning;

void flow_tuning_init(FlowTuning *tuning);
void flow_tuning_clear(FlowTuning *tuning);
/* Takes the text, which may be NULL. While running it changes the values that it names; otherwise it replaces all. */
void flow_tuning_set(FlowTuning *tuning, char *text);
/* Makes `parameters`. Values that were changed while running outlast a stop and a start. */
gboolean flow_tuning_start(FlowTuning *tuning, GError **error);
void flow_tuning_stop(FlowTuning *tuning);
/* Gives `parameters` what has been set since the last call. */
gboolean flow_tuning_apply(FlowTuning *tuning, GError **error);

G_END_DECLS
