/* The parameters of kernels. Compiled as C for the host, and as CUDA C++. */
#ifndef FLOW_LAUNCH_H
#define FLOW_LAUNCH_H

#include "common/expr/scalar.h"

/* A kernel's first parameter is an array of these: one for each slot of its graph, then one for each output. */
typedef struct {
  char *address;
  flow_i64 offset, stride; /* as a FlowBinding's */
  flow_i64 length;         /* for a scalar, its value */
} FlowSlot;

/* The second parameter. */
typedef struct {
  flow_i64 start, count;
} FlowRows;

/* The third is the skeleton's own, if it has any. */
typedef struct {
  flow_u64 *tiles; /* a word for each block, all below `mark` */
  flow_u64 mark;   /* the launch's number, shifted */
  flow_u64 *selection;
  flow_i64 *kept; /* in pinned memory */
  flow_i64 lead;  /* how many tiles ahead a block prefetches */
} FlowCompactLaunch;

typedef struct {
  flow_u64 *partials;     /* a record for each block */
  flow_i64 started;       /* how many of those hold a state already */
  flow_i64 first_ordinal; /* of the view's first row */
  flow_u64 *total;        /* if not null, the launch only puts them together, here */
} FlowReduceLaunch;

/* Records lie in the order in which their keys came. Open addressing over a 32-bit index finds them. */
typedef struct {
  flow_u32 *count;
  flow_u32 *index; /* a record's number plus one, or 0 */
  flow_u64 *records;
  flow_u32 index_mask;
} FlowTable;

enum { FLOW_DENSE_KEY_WORDS = 6 };

/* A cell for every key whose words each lie within a span, last word fastest. Such a key may have a record as well. */
typedef struct {
  flow_u64 *states; /* if no words are held: the number of cells that have rows, then a bit for each cell */
  flow_u64 low[FLOW_DENSE_KEY_WORDS];
  flow_u32 span[FLOW_DENSE_KEY_WORDS];
  flow_u32 cells;
  flow_u32 held_words; /* a bit for each word of a record's states that a cell has */
  flow_u32 count_word; /* of a cell: zero until it has a row */
  flow_u32 counts_in_f64;
} FlowDense;

typedef struct {
  FlowTable table;
  flow_i64 first_ordinal;
  flow_i64 *progress; /* each warp's next tile; null if the table has room for every key */
  flow_u32 *stopped;  /* in pinned memory: set if a warp has tiles left */
  flow_u32 limit;     /* warps stop once the table has this many records */
  flow_u32 resumes;
  FlowDense dense;
} FlowKeyedLaunch;

typedef struct {
  FlowTable table;
  FlowDense dense;
  flow_u32 old_count; /* of records */
  flow_u32 is_last;   /* no key will be looked for again, so new records are left out of the index */
} FlowEmptyDenseLaunch;

typedef struct {
  FlowTable table;
  const flow_u64 *old_records;
} FlowRehashLaunch;

typedef struct {
  FlowTable table;
  flow_u32 *numbers;
  flow_u32 old_count; /* of records */
} FlowNumberLaunch;

typedef struct {
  flow_u64 *carry; /* or null */
  flow_u64 stamp;
  flow_u64 *cells; /* in which blocks publish spans; none holds `mark` */
  flow_u32 mark;
  flow_i64 lead;          /* how many tiles ahead a block prefetches */
  flow_i64 *runs;         /* in pinned memory: how many ended */
  flow_u64 most_runs;     /* that the outputs have room for */
  int rounds;             /* stretches that each thread takes */
  const flow_i64 *starts; /* of walks that are taken in order */
  flow_i64 walks;
} FlowScanLaunch;

typedef struct {
  const void *values, *weights;
  void *results;
  flow_i64 width, height, pitch, lines;
  flow_i64 across, down, threads; /* threads for a line and a column of a frame, and for all frames */
  flow_i32 strands, strand_length;
} FlowCorrelateLaunch;

enum { FLOW_LAUNCH_NUMBER_SHIFT = 44 };

/* A thread that walks along a sweep's axis takes at most this many steps for each time that it hoists. */
enum { FLOW_LONGEST_WALK = 128 };

#endif
