/* Whether this thread is working on the stream, or on results that an operator gave out at EOS. The tracer counts the
 * two apart: waiting for a final result is not a stall. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef enum { FLOW_PHASE_STREAM, FLOW_PHASE_END } FlowPhase;

FlowPhase flow_phase_get(void);
/* Returns the phase before, for the caller to put back. */
FlowPhase flow_phase_set(FlowPhase phase);

G_END_DECLS
