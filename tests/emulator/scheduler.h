/* Runs a grid, with a fibre for each thread of the blocks that are resident. */
#pragma once

#include "tests/emulator/basics.h"

#pragma GCC visibility push(default)
#include "tests/emulator/kernel-abi.h"
#pragma GCC visibility pop

enum { WARP = 32, MOST_WARPS = 32 };

typedef struct {
  const char *name;
  const EmulatorEntry *entry;
  gsize segment_bytes, dynamic_offset; /* of its shared memory, with room for the most that can be dynamic */
} Kernel;

typedef struct {
  const Kernel *kernel;
  guint blocks, threads;
  gsize dynamic_bytes;
  char *parameter_bytes;
  gsize n_parameter_bytes;
  void *parameters[EMULATOR_MOST_PARAMETERS];
} Grid;

typedef enum { READY, AT_SHUFFLE, AT_BALLOT, AT_WARP_BARRIER, AT_ACTIVE_MASK, AT_BLOCK_BARRIER, ENDED } Stop;

/* Times are values of `ticks`. */
typedef struct {
  Stop stop;
  guint32 mask, source;
  guint64 value, result;
  guint64 fenced_at, warp_synced_at;
  gboolean has_waited; /* for the launch before */
  guint n_repeats;
  guintptr polled[2]; /* the last volatile or atomic addresses since it wrote */
} Thread;

/* Each has a bit for each lane. */
typedef struct {
  guint32 alive, ready, at_block_barrier;
} Warp;

typedef struct {
  guint index;
  Thread *threads;
  Warp warps[MOST_WARPS];
  guint32 ready_warps;
  guint n_alive, n_at_barrier;
  guint64 synced_at;
  char *shared;
  struct Shadow *shadows;
} Block;

/* What is running. */
extern const Grid *grid;
extern Block *block;
extern Thread *thread;
/* Counts barriers and fences. */
extern guint64 ticks;

void run_grid(const Grid *launched);
/* Comes before a volatile or atomic access, and may let other threads run. */
void poll_memory(guintptr address);
/* Suspends the thread until those that it waits for have come, and gives its `result`. */
guint64 stop_thread(Stop stop, guint32 mask, guint64 value);
