/* An operator's live settings, such as `expr` and `params`. They are set from any thread. The streaming thread tries
 * them between buffers, and takes up or refuses the whole of each call to g_object_set(). */
#pragma once

#include "plugins/base/element.h"
#include "plugins/base/setup.h"

G_BEGIN_DECLS

/* Whether the element could work with these parameters, and with the settings that hooks now see. It changes nothing.
 */
typedef gboolean (*FlowTrial)(FlowElement *element, FlowParameters *parameters, gboolean has_new_expressions,
                              GError **error);

typedef struct {
  FlowElement *element;
  FlowTrial trial;
  gint has_edits; /* atomic: some are ready to be taken up */
  FlowSetup *tried;

  GMutex lock; /* for all below; while running, only the streaming thread changes `setup` */
  gboolean is_running;
  GQueue edits;
  FlowSetup *setup; /* in force */
} FlowTuning;

typedef enum {
  FLOW_TAKE_VALUES, /* new expressions, and whatever was set after them, go on waiting */
  FLOW_TAKE_ALL,
  FLOW_TAKE_FIRST, /* no expression has been read yet, so a parameter that one lacks may be added */
} FlowTake;

/* From then on the element's live settings are kept here. */
void flow_tuning_init(FlowTuning *tuning, FlowElement *element, FlowTrial trial);
void flow_tuning_clear(FlowTuning *tuning);
/* For the element's dispatch_properties_changed, with one of those properties. */
void flow_tuning_end_call(FlowTuning *tuning, GParamSpec *spec);

/* Makes the parameters. What was taken up while running outlasts a stop and a start, and what waits goes on waiting. */
gboolean flow_tuning_start(FlowTuning *tuning, GError **error);
void flow_tuning_stop(FlowTuning *tuning);

static inline gboolean flow_tuning_has_edits(FlowTuning *tuning) {
  return G_UNLIKELY(g_atomic_int_get(&tuning->has_edits));
}

/* Puts in force the edits that pass the trial, and warns of each other. New values go into the present parameters. If
 * more than values have changed, it returns the old setup, to be freed after the transform that was made for it. */
FlowSetup *flow_tuning_take_up(FlowTuning *tuning, FlowTake take);

G_END_DECLS
