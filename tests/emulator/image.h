/* What the emulator's NVRTC gives in the place of a cubin: all that it was given to compile. */
#pragma once

#include <glib.h>

/* The source, the options, and the headers by name. */
#define IMAGE_TYPE "(sasa{ss})"
#define IMAGE_MAGIC "emulate"

/* A serialised GVariant of IMAGE_TYPE follows. */
typedef struct {
  char magic[sizeof IMAGE_MAGIC];
  guint64 size;
} ImageHeader;
