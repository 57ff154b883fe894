#include "common/formats/json/rows.h"

#include "common/formats/escape.h"
#include "common/formats/text/lanes.h"

void flow_json_findings_clear(FlowJsonFindings *findings) {
  g_free(findings->fatal.message);
  g_free(findings->fatal.column);
  g_free(findings->first_tolerated.message);
  g_free(findings->first_tolerated.column);
  *findings = (FlowJsonFindings){0};
}

void flow_json_rows_refuse(FlowJsonRows *rows, gboolean is_fatal, const char *place, const char *column,
                           const char *format, ...) {
  if (!flow_json_rows_want_fault(rows, is_fatal))
    return;
  va_list arguments;
  va_start(arguments, format);
  *(is_fatal ? &rows->findings.fatal : &rows->findings.first_tolerated) = (FlowJsonFault){
      g_strdup_vprintf(format, arguments), g_strdup(column), place - rows->text->rounds.text, rows->findings.objects};
  va_end(arguments);
}

/* The NUL after the text stops it. */
static gsize pass_spaces(const char *text, gsize place) {
  while (flow_json_is_space(text[place]))
    place++;
  return place;
}

FlowJsonLayout flow_json_find_layout(const FlowRounds *rounds) {
  const char *text = rounds->text;
  gsize first = pass_spaces(text, 0);
  gsize second = first < rounds->size ? pass_spaces(text, first + 1) : first;
  if (second == rounds->size && !rounds->is_final)
    return FLOW_JSON_LAYOUT_UNKNOWN;
  if (text[first] == '[' && (text[second] == '{' || text[second] == ']' || second == rounds->size))
    return FLOW_JSON_LAYOUT_ARRAY;
  gboolean is_lone_brace = text[first] == '{' && flow_rounds_count_lines(rounds, first, second) > 0;
  return is_lone_brace && text[second] != '{' ? FLOW_JSON_LAYOUT_INDENTED : FLOW_JSON_LAYOUT_LINES;
}

/* What lies between two objects, up to the first quote, is most likely the same all through. */
gsize flow_json_find_start(const FlowJsonText *text, gsize place, gsize limit) {
  const FlowRounds *rounds = &text->rounds;
  if (text->layout == FLOW_JSON_LAYOUT_LINES)
    return place;
  char joint[FLOW_ROUND_PADDING] = "}";
  const char *quote = memchr(rounds->text, '"', MIN(rounds->size, sizeof joint - 1));
  if (!quote)
    return limit;
  gsize length = quote + 1 - rounds->text;
  memcpy(joint + 1, rounds->text, length);
  const char *found = memmem(rounds->text + place - 1, limit - place + length, joint, length + 1);
  return found ? (gsize)(found + 1 - rounds->text) : limit;
}

/* After the brace that closes the one at `begin`, or 0 if it is not there. */
static gsize find_object_end(const FlowRounds *rounds, gsize begin) {
  gsize depth = 0;
  gsize escaped = G_MAXSIZE;
  gboolean is_in_string = FALSE;
  for (gsize base = begin; base < rounds->size; base += FLOW_LANES) {
    FlowLanes bytes = flow_lanes_load(rounds->text + base);
    for (guint32 marks = flow_lanes_bits((bytes == '"') | (bytes == '\\') | (bytes == '{') | (bytes == '}')); marks;
         marks &= marks - 1) {
      gsize at = base + (gsize)__builtin_ctz(marks);
      char mark = rounds->text[at];
      if (at == escaped)
        continue;
      if (mark == '"')
        is_in_string = !is_in_string;
      else if (mark == '\\')
        escaped = at + 1;
      else if (!is_in_string && (depth += mark == '{' ? 1 : -1) == 0)
        return at + 1;
    }
  }
  return 0;
}

/* Shows the text from `place` to the end of its line, or to `end` if that is sooner. */
static void refuse_text(FlowJsonRows *rows, gboolean is_fatal, const char *place, gsize end, const char *fault) {
  if (!flow_json_rows_want_fault(rows, is_fatal))
    return;
  gsize length = 0;
  while (place + length < rows->text->rounds.text + end && place[length] != '\n' && place[length] != '\r')
    length++;
  g_autofree char *shown = flow_escape_quote(place, length);
  flow_json_rows_refuse(rows, is_fatal, place, NULL, "%s %s.", shown, fault);
}

typedef struct {
  gsize begin, end; /* of the object; equal if the row has none */
  gsize next;       /* the row after it; 0 if this one is not whole */
} Row;

static Row find_line(const FlowRounds *rounds, gsize place) {
  gsize next = flow_rounds_next_line(rounds, place);
  if (rounds->text[next - 1] != '\n' && rounds->text[next - 1] != '\r')
    return (Row){0};
  while (place < next - 1 && flow_json_is_space(rounds->text[place]))
    place++;
  return (Row){place, next - 1, next};
}

/* Passes the comma before an object, or the brackets: arrays may be empty, and may follow each other. Returns FALSE,
 * with `*place` at it, if something else is there. */
static gboolean pass_punctuation(FlowJsonRows *rows, gsize *place, gboolean is_first) {
  const FlowRounds *rounds = &rows->text->rounds;
  const char *text = rounds->text;
  if (text[*place] == ',') {
    *place = pass_spaces(text, *place + 1);
    return TRUE;
  }
  if (is_first)
    *place = pass_spaces(text, *place + 1);
  else if (text[*place] != ']')
    return *place == rounds->size;
  while (text[*place] == ']') {
    *place = pass_spaces(text, *place + 1);
    rows->findings.ends_array = *place == rounds->size;
    if (text[*place] != '[')
      return rows->findings.ends_array;
    *place = pass_spaces(text, *place + 1);
  }
  return TRUE;
}

static Row find_object(FlowJsonRows *rows, gsize start) {
  const FlowRounds *rounds = &rows->text->rounds;
  gsize place = pass_spaces(rounds->text, start);
  gboolean is_in_order = rows->text->layout != FLOW_JSON_LAYOUT_ARRAY ||
                         pass_punctuation(rows, &place, start == 0 && rows->text->objects == 0);
  if (place == rounds->size)
    return (Row){place, place, rounds->is_final ? place : 0};
  gsize end = is_in_order && rounds->text[place] == '{' ? find_object_end(rounds, place) : 0;
  const char *fault = !is_in_order                 ? "is not valid JSON: a comma or bracket is missing before it"
                      : rounds->text[place] == ']' ? "is not valid JSON: no comma may follow the last object"
                      : rounds->text[place] != '{' ? "is not a JSON object"
                      : !end && rounds->is_final   ? "opens an object that is never closed, so the input is cut short"
                                                   : NULL;
  if (fault) {
    rows->findings.objects++;
    /* Only its first byte is sure to be there, wherever the input was cut into buffers. */
    g_autofree char *shown = flow_escape_quote(rounds->text + place, 1);
    flow_json_rows_refuse(rows, TRUE, rounds->text + place, NULL, "the text at %s %s.", shown, fault);
  }
  return (Row){place, end, end};
}

static gboolean split_row(FlowJsonRows *rows, Row row) {
  const char *begin = rows->text->rounds.text + row.begin;
  rows->findings.objects++;
  if (row.end - row.begin > (gsize)FLOW_MOST_ROW_MEBIBYTES << 20) {
    flow_json_rows_refuse(rows, TRUE, begin, NULL, FLOW_JSON_OVERLONG);
    return FALSE;
  }
  if (rows->only_counts)
    return FALSE;
  rows->object = flow_json_split(rows->splitter, begin, row.end - row.begin);
  if (G_LIKELY(!rows->object.fault))
    return TRUE;
  /* Only a line end says for certain where the next row is. */
  gboolean is_line = rows->text->layout == FLOW_JSON_LAYOUT_LINES;
  refuse_text(rows, !is_line || rows->text->on_error == FLOW_ON_ERROR_FAIL, rows->object.fault_place, row.end,
              rows->object.fault);
  rows->findings.tally.skipped_rows++;
  return FALSE;
}

gboolean flow_json_rows_next(FlowJsonRows *rows) {
  const FlowRounds *rounds = &rows->text->rounds;
  FlowStretch *stretch = rows->stretch;
  gboolean has_lines = rows->text->layout == FLOW_JSON_LAYOUT_LINES;
  while (stretch->end < stretch->limit && !rows->findings.fatal.message && rows->findings.objects < rows->most_rows) {
    Row row = has_lines ? find_line(rounds, stretch->end) : find_object(rows, stretch->end);
    if (!row.next)
      break;
    stretch->lines += has_lines ? 1 : flow_rounds_count_lines(rounds, stretch->end, row.next);
    stretch->end = row.next;
    if (row.begin < row.end && split_row(rows, row))
      return TRUE;
  }
  stretch->is_last =
      rows->findings.fatal.message || (rows->findings.objects == rows->most_rows && stretch->end < stretch->limit);
  return FALSE;
}
