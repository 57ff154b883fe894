/* What gst-inspect-1.0 says of an element. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define FLOW_AUTHOR "The gst-dataflow project"

/* `title` is for lists of elements. `example` is a shell command that needs no file of the user's, so that it can be
 * pasted and tested as it is printed. Strings must be static. */
void flow_class_describe(gpointer element_class, const char *title, const char *category, const char *description,
                         const char *example);

G_END_DECLS
