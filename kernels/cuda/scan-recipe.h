/* The parts of a recipe that only scans have: the tuning of their kernels, and the text that describes their records.
 */
#pragma once

#include "kernels/cuda/recipe.h"

G_BEGIN_DECLS

FlowSkeleton flow_scan_skeleton(FlowScanKind kind);
/* `function_cost` is roughly the instructions of the row function, and `row_bytes` the registers of its inputs. */
FlowShape flow_scan_shape(const FlowRecipe *recipe, gsize function_cost, gsize row_bytes);
/* Words in a span: see device/span.cuh. */
guint flow_scan_span_words(const FlowScan *scan);
void flow_scan_write_macros(GString *source, const FlowRecipe *recipe, const FlowShape *shape);

G_END_DECLS
