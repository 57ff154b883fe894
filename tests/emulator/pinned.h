/* Pinned host memory, which work reads and writes when it runs. */
#pragma once

#include <glib.h>

/* The bytes from there to the end of its block, or 0. */
gsize count_pinned_from(guintptr address);
gboolean is_pinned(guintptr address, gsize size);
/* For a kernel's write. It faults if work that was queued later has written there already, since the host must then
 * have given the memory to that work too soon. */
void check_pinned_write(guintptr address);
