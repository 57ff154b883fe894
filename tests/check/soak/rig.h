/* A scenario's pipeline, with what reaches its sinks and its bus. Any error, and any warning but those that a change
 * of caps calls for, is a failure. */
#pragma once

#include <gst/gst.h>

#include "tests/check/soak/scenarios.h"

typedef struct {
  const SoakScenario *scenario;
  GstElement *pipeline;
  GPtrArray *elements, *sources; /* borrowed from the pipeline */
  GstElement *edited;            /* likewise, or NULL */
  gboolean prerolls;             /* its stock sinks have async=true */
  gint is_stopping;              /* atomic: it is on its way to READY or NULL */

  GMutex lock;
  GCond changed;
  GPtrArray *taps;   /* one for each sink */
  guint n_buffers;   /* that have reached a sink */
  gboolean has_eos;  /* on the bus, since the sinks last ended */
  guint n_finalized; /* of the elements */
} SoakRig;

SoakRig *soak_rig_new(const SoakScenario *scenario, gboolean prerolls);
/* For a pipeline in NULL. Waits until every element is gone. */
void soak_rig_free(SoakRig *rig);
/* Waits until this many more buffers have reached the sinks, or they have ended, or the time is up. */
void soak_rig_await_buffers(SoakRig *rig, guint count, gint64 microseconds);
/* Waits for EOS, and gives as text what has come out since the last flush or start. */
char *soak_rig_await_result(SoakRig *rig);
