#include "common/formats/csv/ending.h"

#include "common/formats/csv/messages.h"

#include <string.h>

gboolean flow_csv_looks_for_padding(const FlowCsvTable *table) {
  return table->settings.keeps_blank_rows == FLOW_UNSAID && table->n_columns > 1;
}

gsize flow_csv_find_padding(const FlowCsvTable *table, gsize begin, gsize end) {
  const FlowRounds *rounds = &table->rounds;
  while (end > begin && (rounds->text[end - 1] == table->shape.separator || rounds->text[end - 1] == '\n' ||
                         rounds->text[end - 1] == '\r'))
    end--;
  return end > begin ? flow_rounds_next_line(rounds, end) : begin;
}

gint64 flow_csv_count_padding(const FlowCsvTable *table) {
  const FlowRounds *rounds = &table->rounds;
  gint64 rows = 0;
  for (gsize at = 0; at < rounds->size; at = flow_rounds_next_line(rounds, at))
    rows += rounds->text[at] == table->shape.separator;
  return rows;
}

void flow_csv_warn_of_totals(const FlowCsvTable *table, gsize end) {
  static const char *const labels[] = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"};
  const char *text = table->rounds.text;
  while (end > 0 && g_ascii_isspace(text[end - 1]))
    end--;
  gsize start = end;
  while (start > 0 && text[start - 1] != '\n' && text[start - 1] != '\r')
    start--;
  start += text[start] == '"';
  for (gsize i = 0; i < G_N_ELEMENTS(labels); i++) {
    gsize length = strlen(labels[i]);
    if (g_ascii_strncasecmp(text + start, labels[i], length) != 0 ||
        (text[start + length] != table->shape.separator && text[start + length] != '"' && text[start + length] != ':'))
      continue;
    g_autofree char *cell = flow_csv_describe_cell(table, 0, (FlowCsvCell){start, length << FLOW_CSV_FLAG_BITS});
    flow_warn(&table->options->warner, "%s may be a row of totals, and is read as any other. flowfilter can drop it.",
              cell);
  }
}
