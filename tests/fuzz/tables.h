/* Reads and writes whole tables in memory, on one thread. */
#pragma once

#include "common/formats/format.h"

typedef enum {
  FLOW_FUZZ_FILE,
  FLOW_FUZZ_FEED,      /* cut at random places */
  FLOW_FUZZ_IDLE_FEED, /* likewise, and it may run dry at each */
} FlowFuzzDelivery;

typedef struct {
  const FlowFormat *format;
  FlowFormatOptions options; /* the host and the warner are filled in */
  gsize grain;
  FlowFuzzDelivery delivery;
  gboolean is_twice; /* the bytes come again, as a second input */
  guint n_shards;    /* of files, read one after another; 0 for the whole */
  guint32 seed;      /* of the cuts */
} FlowFuzzWay;

typedef struct {
  GPtrArray *batches;
  GString *text; /* the schema and the rows, in a form that differs if they do; or "failed" */
  gint64 rows;
  char *error; /* NULL unless it failed */
} FlowFuzzTable;

FlowFuzzTable *flow_fuzz_read(FlowFuzzWay way, GBytes *bytes);
void flow_fuzz_table_free(FlowFuzzTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowFuzzTable, flow_fuzz_table_free)

static inline FlowSchema *flow_fuzz_table_schema(const FlowFuzzTable *table) {
  return ((FlowBatch *)table->batches->pdata[0])->schema;
}

/* NULL if the writer refuses the table. It can go back to its start only in a file. */
GBytes *flow_fuzz_write(FlowFuzzWay way, const FlowFuzzTable *table);
