/* Numeric columns in raw files, as NumPy's tofile() writes them: the benchmark driver's input and output. */
#pragma once

#include "common/batch/batch.h"

/* Stores the columns, each given as NAME:TYPE:FILE, on the stream's device. Returns one or more batches. */
GPtrArray *columns_read(char *const *inputs, gint64 batch_rows, FlowStream *stream, GError **error);
/* Writes column i of the batches to the file i in `folder`, and prints their schema. */
gboolean columns_write(GPtrArray *batches, const char *folder, FlowStream *stream, GError **error);
