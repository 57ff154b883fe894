/* What the columns of an Arrow schema become: their names, their types, and which of them cannot be read. */
#pragma once

#include "common/formats/arrow/field.h"
#include "common/formats/keep.h"
#include "plugins/arrow/source.h"

G_BEGIN_DECLS

/* After FLOW_ARROW_SCHEMA: selects the columns that are kept and can be read, with `types` overriding theirs, and
 * returns their schema. `*fields` is replaced by an array with an element for each. `earlier` is the schema of the
 * inputs before, or NULL, and it is an error to differ from it. */
FlowSchema *flow_arrow_fields_select(FlowArrowSource *source, const char *subject, const FlowSchema *types,
                                     const FlowKeep *keep, const FlowSchema *earlier, FlowArrowField **fields,
                                     GError **error);

G_END_DECLS
