/* What the writers of one line a row share: they format pieces of a batch on all threads, and write them in order. */
#pragma once

#include "common/formats/cells.h"
#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct FlowLineWriter FlowLineWriter;

/* A format extends it, in memory from g_malloc(), and sets the hooks. */
struct FlowLineWriter {
  FlowWriter base;
  const FlowFormat *format;
  const FlowHost *host;
  FlowTarget *target;
  FlowSchema *schema;

  /* Once, before any row. May be NULL. */
  void (*append_header)(const FlowLineWriter *writer, const FlowSchema *schema, GString *output);
  /* With its line end. For any thread. */
  void (*append_row)(const FlowLineWriter *writer, const FlowColumn *columns, gint64 row, GString *output);
};

void flow_line_writer_init(FlowLineWriter *writer, const FlowFormat *format, const FlowFormatOptions *options,
                           FlowTarget *target);

G_END_DECLS
