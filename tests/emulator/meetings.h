/* What happens when threads have come together at a barrier, a vote or a shuffle. */
#pragma once

#include "tests/emulator/scheduler.h"

/* Makes ready the lanes of one of the running block's warps, or all its threads, that have no more to wait for. */
void release_lanes(Warp *warp, Thread *lanes);
void release_block(void);
