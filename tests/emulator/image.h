/* What the emulator's NVRTC gives in the place of a cubin: all that it was given to compile. */
#pragma once

#include <glib.h>

/* The source, the options, and the headers by name. */
#define IMAGE_TYPE "(sasa{ss})"
#define IMAGE_MAGIC "emulate"
/* Only the image of a user's kernel has this among its options, followed by the kernel's name in C++. */
#define IMAGE_FUNCTION_OPTION "--emulated-function="

/* A serialised GVariant of IMAGE_TYPE follows. */
typedef struct {
  char magic[sizeof IMAGE_MAGIC];
  guint64 size;
} ImageHeader;
