/* Builds a kernel with the host's C++ compiler, into a folder that keeps it for later processes:
 *
 *   SET/options, SET/include/   what NVRTC was given with the source
 *   SET/KERNEL.cu               the source, touched at each use. tools/compile_kernels.py gives it to the real NVRTC
 *   SET/KERNEL.user             likewise for a user's, which the real NVRTC has seen already
 *   SET/KERNEL-NAME.so
 */
#pragma once

#include <glib.h>

/* The path of a library that holds the image's kernel of this name. */
char *build_kernel(GVariant *image, const char *name);
