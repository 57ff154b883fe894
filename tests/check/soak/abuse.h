/* What is done to a pipeline. A seed chooses the actions, but their moments in the stream differ from run to run. */
#pragma once

#include "tests/check/soak/rig.h"

void soak_set_state(SoakRig *rig, GstState state);
/* Takes `count` actions at random. */
void soak_abuse(SoakRig *rig, GRand *random, guint count);
/* Undoes any edit, and plays the stream from its start, by a restart or a flushing seek. */
void soak_start_again(SoakRig *rig, GRand *random);
