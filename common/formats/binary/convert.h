/* Makes batches of binary rows. If every field is already what a column holds, and aligned as a GPU needs, the columns
 * are views of the rows as they were read. Otherwise all threads convert them. */
#pragma once

#include "common/formats/binary/layout.h"
#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct {
  const FlowBinaryLayout *layout;
  FlowStorage *storage; /* which the converter may change, and may keep */
  gint64 rows;
  const FlowInput *input; /* for messages, as is the next */
  gint64 first_row;       /* within that input */
  gboolean is_foreign;    /* its faults are for another shard to tell */
} FlowBinaryBlock;

typedef struct FlowConverter FlowConverter;

/* Borrows `options`. */
FlowConverter *flow_converter_new(FlowSchema *schema, const FlowFormatOptions *options);
void flow_converter_free(FlowConverter *converter);
/* row() goes on from where the last batch ended. */
FlowBatch *flow_converter_take(FlowConverter *converter, const FlowBinaryBlock *block, GError **error);
/* Whether any bytes could be a fault, which on-error=skip would drop. */
gboolean flow_binary_layout_may_have_faults(const FlowBinaryLayout *layout);
/* At the end of an input: warns of the faults that `on-error` has put up with. */
void flow_converter_report(FlowConverter *converter, const FlowInput *input);

/* Copies values of 1, 2, 4 or 8 bytes. Strides are in bytes. */
void flow_binary_copy(guint8 *target, gsize target_stride, const guint8 *source, gsize source_stride, gsize size,
                      gint64 rows);

G_END_DECLS
