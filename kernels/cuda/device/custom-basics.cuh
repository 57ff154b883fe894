/* Stands for <stddef.h>, <stdio.h>, <stdlib.h>, <string.h> and <assert.h> in a user's kernel. NVRTC itself declares
 * what a GPU has of them, but not in std. */
#pragma once

namespace std {
using ::abs;
using ::memcpy;
using ::memset;
using ::printf;
using ::ptrdiff_t;
using ::size_t;
} // namespace std
