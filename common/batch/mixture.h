/* The primitives for Gaussian mixtures: scoring rows, and the two steps of EM.
 *
 * Their views have at least one row. The roots are the predicate, then a value of the shape's type for each column. A
 * row that passes the predicate is usable if all its values are finite. */
#pragma once

#include "common/batch/device.h"
#include "common/batch/gaussians.h"

G_BEGIN_DECLS

/* A model on a device. A back end extends it. The stream outlives it. */
typedef struct {
  FlowStream *stream;
  FlowMixtureShape shape;
  FlowStorage *state; /* see gaussians.h; updates change it in place */
  /* A back end whose calls return only after their work asks this now and then. If it says yes, the call fails with
   * no error. */
  gboolean (*is_stopping)(gpointer owner);
  gpointer owner;
} FlowMixer;

typedef struct {
  FlowStorage *components;    /* an i32 for each row of the view: the likeliest, or -1 if it is dropped or unusable */
  FlowStorage *log_densities; /* likewise, of the shape's type; NaN for those rows */
} FlowMixtureScores;

struct FlowMixtureMethods {
  /* Takes the reference to the state. */
  FlowMixer *(*mixer_new)(const FlowMixer *base);
  void (*mixer_free)(FlowMixer *mixer);
  /* Counts the unusable rows in the report. On failure it leaves no storage. */
  gboolean (*score)(FlowMixer *mixer, const FlowView *view, FlowMixtureScores *scores, GError **error);
  /* The E step: adds the usable rows to the sums. The same views give the same bits. */
  gboolean (*add)(FlowMixer *mixer, const FlowView *view, GError **error);
  /* The M step, after at least one view has been added. It empties the sums. */
  gboolean (*update)(FlowMixer *mixer, const FlowMixtureRule *rule, GError **error);
  /* Asks for the report as it is after the work so far. At most two may be outstanding. */
  gboolean (*request_report)(FlowMixer *mixer, GError **error);
  /* Waits for the oldest of those, but for no later work. */
  gboolean (*take_report)(FlowMixer *mixer, FlowMixtureReport *report, GError **error);
};

static inline const FlowMixtureMethods *flow_mixer_methods(const FlowMixer *mixer) {
  return flow_stream_backend(mixer->stream)->mixture;
}

static inline void flow_mixer_free(FlowMixer *mixer) {
  flow_storage_unref(mixer->state);
  flow_mixer_methods(mixer)->mixer_free(mixer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowMixer, flow_mixer_free)

static inline FlowType flow_mixture_type(FlowMixtureShape shape) {
  return shape.is_f64 ? FLOW_TYPE_F64 : FLOW_TYPE_F32;
}

G_END_DECLS
