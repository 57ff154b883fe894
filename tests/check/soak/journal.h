/* What the soak is doing. A hang, a crash, a logged warning or a failed check prints that, and ends the process. */
#pragma once

#include <glib.h>

/* Starts the watchdog. */
void soak_journal_open(void);
void soak_journal_close(void);
/* Forgets the notes so far. */
void soak_journal_begin(const char *scenario, guint seed);
/* If none follows for long, that is a hang. */
void soak_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* From any thread. */
G_NORETURN void soak_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
