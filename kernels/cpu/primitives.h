/* The CPU's members of FlowDeviceClass, which says what they do. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

FlowStorage *flow_cpu_upload(FlowStream *stream, const void *data, gsize size, GError **error);
gboolean flow_cpu_evaluate(FlowStream *stream, const FlowView *view, FlowEvaluation *result, GError **error);

FlowReducer *flow_cpu_reducer_new(FlowStream *stream, const FlowReduction *reduction, GError **error);
gboolean flow_cpu_reducer_add(FlowReducer *reducer, const FlowView *view, gint64 most_keys, GError **error);
gboolean flow_cpu_reducer_visit(FlowReducer *reducer, guint word, FlowWordVisitor *visitor, GError **error);
gboolean flow_cpu_reducer_finish(FlowReducer *reducer, FlowRecords *records, GError **error);
void flow_cpu_reducer_free(FlowReducer *reducer);

gboolean flow_cpu_scan(FlowStream *stream, const FlowView *view, FlowScan *scan, GError **error);

FlowNumberer *flow_cpu_numberer_new(FlowStream *stream, guint n_key_words);
FlowStorage *flow_cpu_numberer_add(FlowNumberer *numberer, const FlowView *view, GError **error);
void flow_cpu_numberer_free(FlowNumberer *numberer);

FlowStorage *flow_cpu_sort(FlowStream *stream, FlowStorage *keys, guint bits, FlowStorage *values, gint64 rows,
                           GError **error);

FlowStorage *flow_cpu_correlate(FlowStream *stream, const FlowCorrelation *correlation, GError **error);
gboolean flow_cpu_paint(FlowStream *stream, const FlowView *view, const FlowCanvas *canvas, GError **error);

extern const FlowSortingMethods flow_cpu_sorting;
extern const FlowCountingMethods flow_cpu_counting;
extern const FlowMixtureMethods flow_cpu_mixture;

G_END_DECLS
