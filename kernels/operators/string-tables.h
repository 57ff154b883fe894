/* Carries out a program's string steps on the host, and binds their results. A step runs again only when a dictionary
 * or parameter that it depends on has changed. */
#pragma once

#include "common/batch/batch.h"
#include "common/expr/program.h"

G_BEGIN_DECLS

typedef struct FlowStringTables FlowStringTables;

/* `bindings` has one for each of the program's slots, zeroed; those of the steps are filled and owned here. Both it and
 * the program, which may gain no more steps, must outlive the tables. */
FlowStringTables *flow_string_tables_new(const FlowProgram *program, FlowBinding *bindings);
void flow_string_tables_free(FlowStringTables *tables);

gboolean flow_string_tables_update(FlowStringTables *tables, const FlowBatch *batch, FlowStream *stream,
                                   GError **error);
/* The dictionary that a step gave at the last update, borrowed. */
FlowDictionary *flow_string_tables_dictionary(const FlowStringTables *tables, guint step);

G_END_DECLS
