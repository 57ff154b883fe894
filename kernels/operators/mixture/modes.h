/* What the three modes of a mixture share. */
#pragma once

#include "kernels/operators/annotation.h"
#include "kernels/operators/joining/feed.h"
#include "kernels/operators/mixture/features.h"
#include "kernels/operators/mixture/mixture.h"
#include "kernels/operators/mixture/points.h"

G_BEGIN_DECLS

typedef struct {
  FlowTransform base;
  FlowMixtureSettings settings;
  FlowMixtureShape shape;
  gint64 piece_rows; /* the most in one view */
  FlowSchema *input;
  FlowFeatures features;
  FlowAnnotation *annotation; /* NULL if it gives the model */
  FlowMixer *mixer;           /* labels rows; NULL while there is no model */
  gint64 unusable;            /* rows that it has warned of */

  /* Rows that wait for a fit: their points, and the rows themselves if it gives them out. */
  FlowPoints points;
  FlowFeed held;

  /* Offline. */
  gboolean is_giving; /* the fit is over */

  /* Online. */
  gint64 steps, told_steps; /* mini-batches that have moved the first model: so far, and at the last message */
  gint64 stepped_rows;      /* in all mini-batches so far */
  gint64 earlier_rows;      /* what the model's count of rows would be if none of those had been usable */
  gboolean has_published;   /* since the last step */

  gint64 batches; /* that mode=score has had */
} FlowMixture;

/* mixture.c */

void flow_mixture_warn(const FlowMixture *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Warns of the first such rows at once, since a stream may never end, and of the total if that is greater. */
void flow_mixture_note_unusable(FlowMixture *self, gint64 count, gboolean is_total);
/* All of a mixer but its state. */
FlowMixer flow_mixture_base(const FlowMixture *self, FlowStream *stream);
/* Makes `mixer`. */
gboolean flow_mixture_adopt(FlowMixture *self, const FlowMixtureModel *model, FlowStream *stream, GError **error);
/* Appends the batch's points to `points`. */
gboolean flow_mixture_take_points(FlowMixture *self, const FlowBatch *batch, FlowStream *stream, GError **error);
/* Gives out the rows with their labels, which are null if there is no mixer. */
gboolean flow_mixture_label(FlowMixture *self, const FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                            GError **error);
/* Likewise for the first batch that is held. */
gboolean flow_mixture_label_held(FlowMixture *self, FlowStream *stream, GPtrArray *output, GError **error);
/* Saves the model and gives it out, as far as the settings ask. NULL says that there was nothing to fit. */
gboolean flow_mixture_publish(FlowMixture *self, const FlowMixtureModel *model, FlowStream *stream, GPtrArray *output,
                              GError **error);

/* fit.c */

/* Takes the first `rows` points and fits a model to them by EM. If none is usable, `*model` is the loaded one or NULL.
 * `*used` is how many were. */
gboolean flow_mixture_fit(FlowMixture *self, gint64 rows, FlowStream *stream, FlowMixtureModel **model, gint64 *used,
                          GError **error);
/* One E step over the FlowViews, and one M step. */
gboolean flow_mixer_iterate(FlowMixer *mixer, const GArray *views, const FlowMixtureRule *rule, GError **error);

/* offline.c and online.c: their transforms' methods. */

gboolean flow_offline_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                              GError **error);
gboolean flow_offline_drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
gboolean flow_offline_give_more(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);
gboolean flow_online_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                             GError **error);
gboolean flow_online_drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error);

G_END_DECLS
