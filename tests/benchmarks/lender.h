/* The benchmark driver as an application: its input goes through the C API and an appsrc, as it is timed. */
#pragma once

#include <gst/gst.h>

#include "common/batch/batch.h"

typedef struct Lender Lender;

/* Keeps the columns, each given as NAME:TYPE:FILE, in `memory`: device, pinned or plain. */
Lender *lender_new(char *const *inputs, const char *memory, gint64 batch_rows, FlowStream *stream, GError **error);
void lender_free(Lender *lender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lender, lender_free)

/* The pipeline with an appsrc before it, and with the rows brought to the stream's device. */
char *lender_describe(const Lender *lender, const char *description);
/* Gives all the rows, and EOS, to such a pipeline. */
gboolean lender_push(Lender *lender, GstElement *pipeline, GError **error);
