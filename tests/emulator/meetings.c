#include "tests/emulator/meetings.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_LANES(lane, mask)                                                                                          \
  for (guint32 rest = (mask), lane = 0; rest && ((lane) = (guint32)__builtin_ctz(rest), TRUE); rest &= rest - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static guint64 stop_in_warp(Stop stop, guint32 mask, guint64 value) {
  if (!(mask >> emulator_registers.thread.x % WARP & 1))
    fault("Thread %u of %s is not in its own mask, %#x.", emulator_registers.thread.x, grid->kernel->name, mask);
  return stop_thread(stop, mask, value);
}

unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, unsigned source_lane) {
  thread->source = source_lane;
  return stop_in_warp(AT_SHUFFLE, mask, value);
}

unsigned emulator_ballot(unsigned mask, int predicate) {
  return (unsigned)stop_in_warp(AT_BALLOT, mask, predicate != 0);
}

void emulator_sync_warp(unsigned mask) {
  stop_in_warp(AT_WARP_BARRIER, mask, 0);
}

/* Lanes meet if their stop and mask are the same, so here the mask says where they are. */
unsigned emulator_active_mask(void) {
  return (unsigned)stop_thread(AT_ACTIVE_MASK, (guint32)(guintptr)__builtin_return_address(0), 0);
}

void emulator_sync_block(void) {
  stop_thread(AT_BLOCK_BARRIER, 0, 0);
}

void emulator_fence(void) {
  thread->fenced_at = ++ticks;
}

void emulator_wait_for_last_launch(void) {
  thread->has_waited = TRUE;
}

static void meet(Thread *lanes, guint32 party, Stop stop) {
  guint32 votes = stop == AT_ACTIVE_MASK ? party : 0;
  FOR_LANES(lane, stop == AT_BALLOT ? party : 0) {
    votes |= (guint32)lanes[lane].value << lane;
  }
  ticks += stop == AT_WARP_BARRIER;
  FOR_LANES(lane, party) {
    Thread *member = &lanes[lane];
    if (stop == AT_WARP_BARRIER)
      member->warp_synced_at = ticks;
    else if (stop == AT_SHUFFLE)
      member->result = party >> member->source & 1 ? lanes[member->source].value : G_MAXUINT64 / 0xff * POISON;
    else
      member->result = votes;
  }
}

void release_lanes(Warp *warp, Thread *lanes) {
  for (guint32 waiting = warp->alive & ~warp->ready & ~warp->at_block_barrier; waiting;) {
    const Thread *first = &lanes[__builtin_ctz(waiting)];
    guint32 party = 0;
    FOR_LANES(lane, waiting) {
      party |= (guint32)(lanes[lane].stop == first->stop && lanes[lane].mask == first->mask) << lane;
    }
    waiting &= ~party;
    if (first->stop == AT_ACTIVE_MASK || party == (first->mask & warp->alive)) {
      meet(lanes, party, first->stop);
      warp->ready |= party;
    }
  }
}

void release_block(void) {
  if (block->n_at_barrier == 0 || block->n_at_barrier < block->n_alive)
    return;
  block->n_at_barrier = 0;
  block->synced_at = ++ticks;
  for (guint i = 0; i * WARP < grid->threads; i++) {
    Warp *warp = &block->warps[i];
    warp->ready = warp->alive;
    warp->at_block_barrier = 0;
    block->ready_warps |= (guint32)(warp->ready != 0) << i;
  }
}
