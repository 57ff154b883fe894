/* The lengths of an IPC file's record batches, from their metadata alone. Arrow tells one only by reading its body. */
#pragma once

#include "common/formats/file.h"

G_BEGIN_DECLS

/* These fail with no error if the file is damaged. */

/* The footer's entry for each record batch. */
GBytes *flow_arrow_footer_read_blocks(FlowFile *file, GError **error);
gboolean flow_arrow_footer_count_rows(FlowFile *file, GBytes *blocks, guint index, gint64 *rows, GError **error);

G_END_DECLS
