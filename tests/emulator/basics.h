/* What every part of the emulator uses: faults, settings, addresses and chance. */
#pragma once

#include <glib.h>

/* What the product, or a kernel, may call. */
#define EXPORTED __attribute__((visibility("default")))

/* What memory holds before it is written. As a number of any type it is neither small nor zero. */
enum { POISON = 0xd7 };

/* Reports what a GPU would not forgive, or might get wrong, and aborts. An error code could pass for an expected one.
 */
G_GNUC_NORETURN void fault(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The number in the environment variable FLOW_EMULATOR_<name>. */
guint read_setting(const char *name, guint otherwise);

/* Maps memory that costs nothing until it is touched: anywhere, or over what is at `address`. */
void *reserve(void *address, gsize size, int protection);

/* The sequence depends only on FLOW_EMULATOR_SEED. */
guint random_below(guint end);
