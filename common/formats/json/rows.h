/* Finds the objects in a stretch of text, however they are laid out, and names their members. */
#pragma once

#include "common/formats/json/splitter.h"
#include "common/formats/text/rounds.h"
#include "common/formats/text/tally.h"

G_BEGIN_DECLS

#define FLOW_JSON_OVERLONG                                                                                             \
  "the row is longer than " G_STRINGIFY(FLOW_MOST_ROW_MEBIBYTES) " MiB. If it holds the rows of a table, take them "   \
                                                                 "out first, as with `jq -c '.rows[]'`."

typedef enum {
  FLOW_JSON_LAYOUT_UNKNOWN,
  FLOW_JSON_LAYOUT_LINES,
  /* In these, a row starts just after the object before it. */
  FLOW_JSON_LAYOUT_INDENTED,
  FLOW_JSON_LAYOUT_ARRAY,
} FlowJsonLayout;

/* One input. It does not change during a round. */
typedef struct {
  FlowRounds rounds;
  FlowOnError on_error;
  FlowJsonLayout layout;
  gint64 objects; /* before the round's text */
} FlowJsonText;

typedef struct {
  char *message; /* the sentences that follow its place; NULL if there is no fault */
  char *column;  /* may be NULL */
  gsize place;
  gint64 object; /* of its stretch, from 1 */
} FlowJsonFault;

/* What a stretch has met. */
typedef struct {
  FlowJsonFault fatal, first_tolerated;
  FlowTally tally;
  gint64 objects;
  gboolean ends_array;
} FlowJsonFindings;

void flow_json_findings_clear(FlowJsonFindings *findings);

/* One for each thread. */
typedef struct {
  const FlowJsonText *text;
  FlowJsonSplitter *splitter;
  FlowStretch *stretch;
  gint64 most_rows;
  gboolean only_counts; /* objects are found, but neither checked nor given */
  FlowJsonFindings findings;

  FlowJsonObject object;
  char name[FLOW_JSON_MOST_NAME_BYTES + 1];
  gsize name_starts[FLOW_JSON_MOST_DEPTH + 1]; /* where a key of each depth goes in `name` */
} FlowJsonRows;

/* FLOW_JSON_LAYOUT_UNKNOWN if too little of the input's start is there. */
FlowJsonLayout flow_json_find_layout(const FlowRounds *rounds);
/* Guesses where the first row from `place` on starts. In the layout of lines, a line starts at `place`. */
gsize flow_json_find_start(const FlowJsonText *text, gsize place, gsize limit);

/* Moves to the next valid object, and keeps the stretch and the findings up to date. */
gboolean flow_json_rows_next(FlowJsonRows *rows);
/* Notes a fault in the present row, if it is the first of its sort. `column` may be NULL. */
void flow_json_rows_refuse(FlowJsonRows *rows, gboolean is_fatal, const char *place, const char *column,
                           const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Whether a fault would be noted, and so is worth putting into words. */
static inline gboolean flow_json_rows_want_fault(const FlowJsonRows *rows, gboolean is_fatal) {
  return !(is_fatal ? &rows->findings.fatal : &rows->findings.first_tolerated)->message;
}

/* Its keys from the outermost on, with dots between. The objects that it is in must have been named before it. */
static inline const char *flow_json_rows_name(FlowJsonRows *rows, const FlowJsonMember *member, gsize *length) {
  gsize start = rows->name_starts[member->depth];
  *length = start + member->key_length;
  if (member->depth == 0 && member->n_inner == 0)
    return member->key;
  memcpy(rows->name + start, member->key, member->key_length);
  rows->name[*length] = '.';
  rows->name_starts[member->depth + 1] = *length + 1;
  return rows->name;
}

G_END_DECLS
