/* How a carry lies in memory. Compiled as C and as CUDA C++.
 *
 * A lane has two copies of a scan's record, each followed by the stamp of the scan that wrote it. A scan reads the
 * later copy of those that earlier scans wrote, and writes the other. So its threads need no order among them, and it
 * can be run again. All zeros is a lane that has seen no row. */
#ifndef FLOW_CARRY_H
#define FLOW_CARRY_H

#include "common/expr/scalar.h"

/* Words in one copy, given those of the key and the folds. */
FLOW_INLINE flow_i64 flow_carry_words(flow_i64 n_words) {
  return n_words + 2;
}

/* The copy that the scan with this stamp reads or, if `writes`, the other. */
FLOW_INLINE flow_u64 *flow_carry_find(flow_u64 *carry, flow_i64 n_words, flow_i64 lane, flow_u64 stamp, int writes) {
  flow_i64 size = flow_carry_words(n_words);
  flow_u64 *copies = carry + 2 * lane * size;
  flow_u64 first = ((volatile flow_u64 *)copies)[size - 1];
  flow_u64 second = ((volatile flow_u64 *)copies)[2 * size - 1];
  int reads_second = first == stamp || (second != stamp && second > first);
  return copies + (reads_second != writes ? size : 0);
}

#endif
