/* Compiled kernels in $XDG_CACHE_HOME/gst-dataflow. The cache only saves time: it never causes an error. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* `digest` is a SHA-256 in hexadecimal. NULL if the entry is missing or damaged, or another user could change it. */
GBytes *flow_disk_cache_load(const char *digest);
void flow_disk_cache_store(const char *digest, GBytes *image);

G_END_DECLS
