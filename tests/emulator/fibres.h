/* Numbered fibres, over Boost.Context. They last as long as the process, and never return. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

enum { FIBRE_STACK_BYTES = 256 << 10, MOST_FIBRES = 1 << 17, FIBRE_OF_HOST = MOST_FIBRES };
#define FIBRE_STACKS_BYTES ((gsize)FIBRE_STACK_BYTES * MOST_FIBRES)

/* Where all their stacks lie. */
extern guintptr fibre_stacks;

/* Suspends the caller, and goes on with a fibre. One that has not run before calls `body`. */
void fibre_switch(guint number, void (*body)(void));

G_END_DECLS
