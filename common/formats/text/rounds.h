/* Parses text whose rows are lines on all threads, a round of some megabytes at a time.
 *
 * A round is cut into stretches of equal size, and a row belongs to the stretch in which it starts. A thread cannot
 * know where that is if line ends may be quoted, so it guesses. Each guess is then checked against where the stretch
 * before really ended, and a stretch that was guessed wrongly is done again. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* Without a limit, an unclosed quote would hold the rest of a stream in memory. */
#define FLOW_MOST_ROW_MEBIBYTES 32

/* This many bytes before and after the text are readable, and the one at its end is a NUL. */
enum { FLOW_ROUND_PADDING = 64 };

/* Places are offsets into the round's text. */
typedef struct {
  guint index;
  gsize begin, limit; /* its rows start at the one and before the other, which may be no later */

  /* The worker sets these. They start as `begin`, 0 and FALSE. */
  gsize end; /* after the line end of its last row; before `limit` if the next row is not whole */
  gint64 lines;
  gboolean is_last; /* the round stops here, at a fault or with enough rows */

  gint64 first_line; /* known once the round is done */
} FlowStretch;

typedef struct {
  /* Guesses where the first row starts, given the first line that starts in the stretch. May be NULL. */
  gsize (*find_start)(gpointer owner, gsize line_start, gsize limit, guint worker);
  /* Goes through the rows. It may be called twice for a stretch, and must then forget the first time. */
  void (*work)(gpointer owner, FlowStretch *stretch, guint worker);
  /* Rows need not start where lines do, so `find_start` is given the stretch's first byte instead. */
  gboolean ignores_lines;
} FlowRoundHooks;

/* Starts as zeros. */
typedef struct {
  const char *text; /* from the start of a row; once the input has ended, its last line has an end */
  gsize size;
  gboolean is_final; /* no text will follow */
  gint64 line;       /* on which the text starts, from 1 */
  guint64 offset;    /* of the text, in all that of the input */
  char awaited;      /* may be set after a round: its unfinished row cannot end before this byte comes */
  FlowStretch *stretches;
  guint n_stretches;

  const FlowHost *host;
  FlowInput *input;
  char *memory;
  gsize capacity, wanted;
  gsize seen; /* how much of the text is known to hold no whole row */
  gsize cut;  /* where a share's edge cuts the round short, or 0 */
  gboolean has_rest, follows_return;
} FlowRounds;

/* Forgets any earlier input. */
void flow_rounds_begin(FlowRounds *rounds, FlowInput *input, const FlowHost *host);
void flow_rounds_clear(FlowRounds *rounds);

/* Reads more text. FLOW_READ_BUSY if it is time for a round, and FLOW_READ_END if no text is left. */
FlowRead flow_rounds_fill(FlowRounds *rounds, FlowHaste haste, GError **error);
/* Cuts the rows that start before `limit` into stretches of at least `least_size` bytes, or of a grain if
 * that is 0, and returns how many. They lie all before the input's share, or all within it. */
guint flow_rounds_plan(FlowRounds *rounds, gsize limit, gsize least_size);
/* Works on them all, and leaves in `n_stretches` the number of those that count. */
void flow_rounds_run(FlowRounds *rounds, const FlowRoundHooks *hooks, gpointer owner);
/* Drops the text of the stretches that count. */
void flow_rounds_advance(FlowRounds *rounds);
/* In place of a round: drops some whole lines, and lets the next round start at once. */
void flow_rounds_skip(FlowRounds *rounds, gsize size, gint64 lines);
/* In place of a round: the text is of no use until there is more. */
void flow_rounds_postpone(FlowRounds *rounds);

/* Of a share. Rows belong to it if they start within it. */

/* In place of a round: drops text that lies before the landmark, unread if it can. FALSE if there is none. */
gboolean flow_rounds_approach_landmark(FlowRounds *rounds);
/* In a survey: makes the end of the stretch the landmark, unless the share begins sooner. Returns whether it did. */
gboolean flow_rounds_set_landmark(const FlowRounds *rounds, const FlowStretch *stretch, gint64 objects);

static inline gboolean flow_rounds_is_before_share(const FlowRounds *rounds) {
  return rounds->input->share && rounds->offset < rounds->input->share->begin;
}

static inline gboolean flow_rounds_is_after_share(const FlowRounds *rounds) {
  return rounds->input->share && rounds->offset >= rounds->input->share->end;
}

/* After an advance or a postponement: whether what is left is too long to be one row. */
static inline gboolean flow_rounds_is_overlong(const FlowRounds *rounds) {
  return !rounds->has_rest && rounds->size > (gsize)FLOW_MOST_ROW_MEBIBYTES << 20;
}

/* The start of the first line after `place`, which may be the end of the text. Lines end in LF, CRLF or CR. */
gsize flow_rounds_next_line(const FlowRounds *rounds, gsize place);
/* How many lines end between these places. */
gint64 flow_rounds_count_lines(const FlowRounds *rounds, gsize begin, gsize end);

G_END_DECLS
