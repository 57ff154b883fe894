/* Turns chunks into batches: it joins small ones, cuts large ones, and follows `on-error`. */
#pragma once

#include "plugins/arrow/fields.h"

G_BEGIN_DECLS

typedef struct FlowArrowTable FlowArrowTable;

FlowArrowTable *flow_arrow_table_new(FlowSchema *schema, const FlowFormatOptions *options);
void flow_arrow_table_free(FlowArrowTable *table);

/* Takes the chunk. */
void flow_arrow_table_add(FlowArrowTable *table, FlowArrowChunk *chunk);
gboolean flow_arrow_table_has_rows(const FlowArrowTable *table);
/* Whether it has rows enough for a batch. */
gboolean flow_arrow_table_is_full(const FlowArrowTable *table);
/* A batch of the first rows that it has, which may be none. `subject` names their input. */
FlowBatch *flow_arrow_table_take(FlowArrowTable *table, const FlowArrowField *fields, const char *subject,
                                 GError **error);
/* For rows before a shard. The first counts some that were not read. The second is as flow_arrow_table_take(), but
 * tells of no fault that on-error puts up with. */
void flow_arrow_table_pass_unread(FlowArrowTable *table, gint64 rows);
FlowBatch *flow_arrow_table_take_foreign(FlowArrowTable *table, const FlowArrowField *fields, const char *subject,
                                         GError **error);
/* After an input's last batch: warns of its faults. */
void flow_arrow_table_end_input(FlowArrowTable *table, const char *subject);

G_END_DECLS
