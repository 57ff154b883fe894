/* The start of a fit: k-means++ on a sample of the points.
 *
 * The sample depends only on the seed and the rows' positions, and the host does the rest with basic arithmetic. So the
 * start has the same bits on every device. */
#pragma once

#include "kernels/operators/mixture/model.h"
#include "kernels/operators/mixture/points.h"

G_BEGIN_DECLS

typedef struct {
  const FlowMixer *base; /* gives the stream and the shape, and says when to stop */
  GStrv names;
  guint64 seed;
  double regularization;

  /* The result. */
  FlowMixtureModel *model; /* NULL if no row is usable */
  int distinct;            /* points in the sample, if there are fewer than components; else that many */
} FlowSeeding;

gboolean flow_seeding_run(FlowSeeding *seeding, const GPtrArray *pieces, GError **error);

G_END_DECLS
