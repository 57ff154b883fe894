/* What the benchmarks' drivers share: a clock, and a pipeline with the driver's own pads at its ends. */
#pragma once

#include <gst/gst.h>

/* In milliseconds. */
double rig_now(void);
/* Prints them and their median. This sorts them. */
void rig_print_times(double *times, gint count);

GstElement *rig_build_pipeline(const char *description, GError **error);
/* Links one of our pads to the pipeline's free pad of the other direction. */
gboolean rig_attach(GstElement *pipeline, GstPad *ours, GError **error);
/* Sends the events that come before the first buffer. */
void rig_begin_stream(GstPad *pad, GstCaps *caps);
/* Waits for EOS or an error on the bus, then stops the pipeline. */
gboolean rig_finish(GstElement *pipeline, GError **error);
