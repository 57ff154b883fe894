/* The steps that a number takes to reach 1, if even numbers are halved and odd ones tripled and raised by 1, and the
 * highest number on the way. No expression can say this, since the loop has no fixed length. */
#include <cstdint>

__global__ void collatz(long long rows, const int64_t *start, int32_t *steps, int64_t *peak) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i >= rows)
    return;
  int32_t count = 0;
  int64_t highest = start[i];
  for (int64_t n = start[i]; n > 1; count++) {
    n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    highest = max(highest, n);
  }
  steps[i] = count;
  peak[i] = highest;
}
