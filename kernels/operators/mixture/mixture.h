/* flowgmm: fits a Gaussian mixture by EM, and labels rows by one. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/mixture/model.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef enum { FLOW_MIXTURE_OFFLINE, FLOW_MIXTURE_ONLINE, FLOW_MIXTURE_SCORE } FlowMixtureMode;

typedef enum {
  FLOW_MIXTURE_ITERATED, /* an iteration of a fit */
  FLOW_MIXTURE_FITTED,   /* the last of those, again */
  FLOW_MIXTURE_STEPPED,  /* online: some more mini-batches */
} FlowMixtureEvent;

/* What it points to outlasts the transform. */
typedef struct {
  FlowMixtureMode mode;
  gboolean gives_model;
  const char *columns;
  const char *save_location; /* or NULL */
  FlowMixtureModel *loaded;  /* or NULL */
  int components;
  gboolean is_full;
  gint64 seed, iterations;
  double tolerance, regularization;
  gint64 memory_limit; /* offline; 0 for the default */

  /* Online. */
  gint64 step_rows, report_steps;
  gint64 checkpoint_steps; /* or 0 */
  double decay, least_rate;

  gpointer owner;
  gboolean (*is_stopping)(gpointer owner);
  void (*tell)(gpointer owner, FlowMixtureEvent event, const FlowMixtureProgress *progress);
  void (*warn)(gpointer owner, const char *text);
} FlowMixtureSettings;

FlowTransform *flow_mixture_new(FlowSchema *input, const FlowMixtureSettings *settings, FlowParameters *parameters,
                                GError **error);

G_END_DECLS
