/* A block's shared memory, and the search for races in it. */
#pragma once

#include "tests/emulator/scheduler.h"

typedef enum { PLAIN, MARKED /* volatile or atomic */ } Manner;

/* Poisons it, for a block of the running grid that is about to start. */
void shared_renew(Block *place);
/* Faults unless the running thread may touch these bytes now. */
void shared_touch(gsize offset, gsize size, gboolean writes, Manner manner);
