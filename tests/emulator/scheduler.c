/* A warp runs in rounds, in each of which its ready lanes take a turn in a shuffled order. A turn ends at a barrier, a
 * vote or a shuffle, and by chance at a volatile or atomic access. After a few rounds another warp runs, of the same
 * block or another. Turns and stints grow longer as a launch goes on, so a short one is stirred finely and a long one
 * runs fast. */
#include "tests/emulator/scheduler.h"

#include "tests/emulator/devices.h"
#include "tests/emulator/fibres.h"
#include "tests/emulator/meetings.h"
#include "tests/emulator/shared-memory.h"

enum { LONGEST_STINT = 256 };

/* How a launch goes from block to block. In order, a block runs until it ends or spins. */
typedef enum { AT_RANDOM, OLDEST_FIRST, NEWEST_FIRST, N_POLICIES } Policy;

EmulatorRegisters emulator_registers;
const Grid *grid;
Block *block;
Thread *thread;
guint64 ticks;

static Block *blocks;
static Thread *threads;

static struct {
  Policy policy;
  guint n_resident, n_started, n_ended;
  guint64 n_rounds;
  guint rounds_left, polls_left;
} launch;

static struct {
  guint warp, lane, stride;
  guint32 lanes; /* that have not had their turn */
  gboolean has_spun, has_written;
} turns;

static guint draw_stint(void) {
  return 1 + random_below((guint)MIN(4 + launch.n_rounds / 256, LONGEST_STINT));
}

/* Blocks start in the order of their numbers, as look-back needs them to. */
static void start_block(Block *place) {
  shared_renew(place);
  place->index = launch.n_started++;
  place->threads = threads + (place - blocks) * grid->threads;
  place->n_alive = grid->threads;
  place->synced_at = ++ticks;
  memset(place->threads, 0, grid->threads * sizeof(Thread));
  for (guint i = 0; i * WARP < grid->threads; i++) {
    guint32 lanes = G_MAXUINT32 >> (WARP - MIN(grid->threads - i * WARP, WARP));
    place->warps[i] = (Warp){lanes, lanes, 0};
    place->ready_warps |= 1U << i;
  }
}

static void end_round(void) {
  Warp *warp = &block->warps[turns.warp];
  release_lanes(warp, block->threads + (gsize)turns.warp * WARP);
  if (!warp->ready)
    block->ready_warps &= ~(1U << turns.warp);
  release_block();
  if (block->ready_warps)
    return;
  if (block->n_alive > 0)
    fault("Block %u of %s hangs: its threads wait for each other at different barriers.", block->index,
          grid->kernel->name);
  launch.n_ended++;
  if (launch.n_started < grid->blocks)
    start_block(block);
}

static void choose_warp(gboolean is_stuck) {
  gboolean moves = is_stuck || (launch.policy == AT_RANDOM && random_below(4) == 0);
  for (; moves || !block->ready_warps; moves = FALSE) {
    guint step = launch.policy == AT_RANDOM      ? random_below(launch.n_resident)
                 : launch.policy == OLDEST_FIRST ? 1
                                                 : launch.n_resident - 1;
    block = &blocks[(block - blocks + step) % launch.n_resident];
  }
  guint32 warps = block->ready_warps;
  for (guint skipped = random_below((guint)__builtin_popcount(warps)); skipped > 0; skipped--)
    warps &= warps - 1;
  turns.warp = (guint)__builtin_ctz(warps);
  launch.rounds_left = draw_stint();
}

static void begin_round(void) {
  gboolean is_stuck = turns.has_spun && !turns.has_written;
  if (is_stuck || launch.rounds_left == 0 || !(block->ready_warps >> turns.warp & 1))
    choose_warp(is_stuck);
  launch.rounds_left--;
  launch.n_rounds++;
  guint order = random_below(WARP * WARP);
  turns = (__typeof__(turns)){turns.warp, order % WARP, order / WARP | 1, .lanes = block->warps[turns.warp].ready};
  emulator_registers.block.x = block->index;
  emulator_registers.shared = block->shared;
}

static void run_threads(void);

static void take_next_turn(void) {
  do
    turns.lane = (turns.lane + turns.stride) % WARP;
  while (!(turns.lanes >> turns.lane & 1));
  turns.lanes &= ~(1U << turns.lane);
  emulator_registers.thread.x = turns.warp * WARP + turns.lane;
  thread = &block->threads[emulator_registers.thread.x];
  fibre_switch((guint)(thread - threads), run_threads);
}

static void note_writes(void) {
  if (!emulator_registers.has_written)
    return;
  emulator_registers.has_written = FALSE;
  turns.has_written = TRUE;
  thread->polled[0] = thread->polled[1] = 0;
  thread->n_repeats = 0;
}

static void end_turn(void) {
  note_writes();
  if (!turns.lanes) {
    end_round();
    if (launch.n_ended == grid->blocks) {
      fibre_switch(FIBRE_OF_HOST, NULL);
      return;
    }
    begin_round();
  }
  take_next_turn();
}

guint64 stop_thread(Stop stop, guint32 mask, guint64 value) {
  Warp *warp = &block->warps[turns.warp];
  guint32 lane = 1U << turns.lane;
  thread->stop = stop;
  thread->mask = mask;
  thread->value = value;
  warp->ready &= ~lane;
  if (stop == AT_BLOCK_BARRIER) {
    warp->at_block_barrier |= lane;
    block->n_at_barrier++;
  } else if (stop == ENDED) {
    warp->alive &= ~lane;
    block->n_alive--;
  }
  end_turn();
  return thread->result;
}

void poll_memory(guintptr address) {
  note_writes();
  gboolean repeats = address == thread->polled[0] || address == thread->polled[1];
  thread->n_repeats = repeats ? thread->n_repeats + 1 : 0;
  thread->polled[1] = thread->polled[0];
  thread->polled[0] = address;
  /* A load and then a compare-and-swap repeat an address once. */
  if (thread->n_repeats > 1) {
    turns.has_spun = TRUE;
    end_turn();
  } else if (launch.polls_left-- == 0) {
    launch.polls_left = draw_stint() - 1;
    end_turn();
  }
}

/* A fibre is the thread in its place of every block and launch to come. */
static void run_threads(void) {
  for (;;) {
    grid->kernel->entry->run(grid->parameters);
    stop_thread(ENDED, 0, 0);
  }
}

void run_grid(const Grid *launched) {
  guint multiprocessors = count_multiprocessors();
  if (!blocks) {
    if (multiprocessors > MOST_FIBRES / THREADS_PER_MULTIPROCESSOR)
      fault("There can be at most %d multiprocessors.", MOST_FIBRES / THREADS_PER_MULTIPROCESSOR);
    blocks = g_new0(Block, (gsize)multiprocessors * MOST_BLOCKS_PER_MULTIPROCESSOR);
    threads = g_new(Thread, (gsize)multiprocessors * THREADS_PER_MULTIPROCESSOR);
  }
  grid = launched;
  launch =
      (__typeof__(launch)){random_below(N_POLICIES),
                           .n_resident = MIN(grid->blocks, multiprocessors * blocks_per_multiprocessor(grid->threads))};
  g_assert(launch.n_resident > 0);
  turns = (__typeof__(turns)){0};
  emulator_registers = (EmulatorRegisters){.block_size = {grid->threads, 1, 1}, .grid_size = {grid->blocks, 1, 1}};
  for (guint i = 0; i < launch.n_resident; i++)
    start_block(&blocks[i]);
  block = &blocks[launch.policy == NEWEST_FIRST ? launch.n_resident - 1 : 0];
  begin_round();
  take_next_turn();
  grid = NULL;
}
