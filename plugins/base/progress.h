/* The line that shows on a terminal how far a long job has got. There is one for the process, and it follows whichever
 * source is furthest from its end.
 *
 * It is drawn on standard error by gst-launch-1.0 alone, in the foreground, unless GST_FLOW_PROGRESS is 1 or 0. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* The source pad of an element that makes batches, which is asked for its position and duration. */
void flow_progress_watch(GstPad *pad);
/* It need not be watched. */
void flow_progress_forget(GstPad *pad);
/* Before other text goes to the terminal: erases the line, and keeps it away for a while. */
void flow_progress_make_way(void);

G_END_DECLS
