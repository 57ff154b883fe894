#include "common/formats/csv/count.h"

FLOW_INLINED FlowLanes may_open_blank_row(FlowLanes bytes, gint8 separator) {
  return (bytes == ' ') | (bytes == '\t') | (bytes == '\n') | (bytes == '\r') | (bytes == separator);
}

/* The lines from `begin` to the line end at `last`, or -1 unless each is surely a row: none has a quote, or starts as a
 * blank one does. */
FLOW_WITH_CLONES static gint64 count_plain_lines(const char *text, gsize begin, gsize last, gint8 separator) {
  if (flow_lanes_bits(may_open_blank_row(flow_lanes_load(text + begin), separator)) & 1)
    return -1;
  gint64 lines = 1;
  for (gsize at = begin; at < last; at += FLOW_LANES) {
    FlowLanes bytes = flow_lanes_load(text + at);
    FlowLanes next = flow_lanes_load(text + at + 1);
    FlowLanes ends = (bytes == '\n') | ((bytes == '\r') & (next != '\n'));
    guint32 within = G_LIKELY(last - at >= FLOW_LANES) ? G_MAXUINT32 : (1U << (last - at)) - 1;
    if (flow_lanes_bits((bytes == '"') | (ends & may_open_blank_row(next, separator))) & within)
      return -1;
    lines += __builtin_popcount(flow_lanes_bits(ends) & within);
  }
  return lines;
}

static gboolean count_by_lines(FlowCsvSlab *slab) {
  const FlowCsvTable *table = slab->table;
  FlowStretch *stretch = slab->stretch;
  if (table->settings.on_error != FLOW_ON_ERROR_FAIL || stretch->begin >= stretch->limit)
    return FALSE;
  const char *text = table->rounds.text;
  gsize end = flow_rounds_next_line(&table->rounds, stretch->limit - 1);
  if (text[end - 1] != '\n' && text[end - 1] != '\r')
    return FALSE;
  /* A row of bare separators counts as any other, unless such rows are skipped. */
  gint8 separator = (gint8)(table->settings.keeps_blank_rows == FLOW_NO ? table->shape.separator : ' ');
  gint64 lines = count_plain_lines(text, stretch->begin, end - 1, separator);
  if (lines < 0)
    return FALSE;
  stretch->end = end;
  stretch->lines = slab->findings->rows = lines;
  return TRUE;
}

void flow_csv_count_stretch(FlowCsvSlab *slab) {
  if (count_by_lines(slab))
    return;
  while (flow_csv_slab_next(slab))
    continue;
}
