#include "plugins/base/phase.h"

static _Thread_local FlowPhase current;

FlowPhase flow_phase_get(void) {
  return current;
}

FlowPhase flow_phase_set(FlowPhase phase) {
  FlowPhase before = current;
  current = phase;
  return before;
}
