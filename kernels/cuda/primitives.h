/* The CUDA back end's methods of FlowDeviceClass. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

FlowStorage *flow_cuda_upload(FlowStream *base, const void *data, gsize size, GError **error);
gboolean flow_cuda_download(FlowStream *base, guint count, FlowStorage *const *sources, const gsize *sizes,
                            void *const *targets, GError **error);
FlowStorage *flow_cuda_concatenate(FlowStream *base, const FlowSpan *spans, guint count, GError **error);

gboolean flow_cuda_evaluate(FlowStream *base, const FlowView *view, FlowEvaluation *result, GError **error);

FlowReducer *flow_cuda_reducer_new(FlowStream *stream, const FlowReduction *reduction, GError **error);
gboolean flow_cuda_reducer_add(FlowReducer *base, const FlowView *view, gint64 most_keys, GError **error);
gboolean flow_cuda_reducer_visit(FlowReducer *base, guint word, FlowWordVisitor *visitor, GError **error);
gboolean flow_cuda_reducer_finish(FlowReducer *base, FlowRecords *records, GError **error);
void flow_cuda_reducer_free(FlowReducer *base);

gboolean flow_cuda_scan(FlowStream *base, const FlowView *view, FlowScan *scan, GError **error);

FlowNumberer *flow_cuda_numberer_new(FlowStream *stream, guint n_key_words);
FlowStorage *flow_cuda_numberer_add(FlowNumberer *base, const FlowView *view, GError **error);
void flow_cuda_numberer_free(FlowNumberer *base);

FlowStorage *flow_cuda_sort(FlowStream *base, FlowStorage *keys, guint bits, FlowStorage *values, gint64 rows,
                            GError **error);

FlowStorage *flow_cuda_correlate(FlowStream *base, const FlowCorrelation *correlation, GError **error);
gboolean flow_cuda_paint(FlowStream *base, const FlowView *view, const FlowCanvas *canvas, GError **error);

extern const FlowSortingMethods flow_cuda_sorting;
extern const FlowCountingMethods flow_cuda_counting;
extern const FlowMixtureMethods flow_cuda_mixture;
extern const FlowCustomMethods flow_cuda_custom;
extern const FlowLendingMethods flow_cuda_lending;

G_END_DECLS
