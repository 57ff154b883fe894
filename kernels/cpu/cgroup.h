/* The limits that Linux's control groups set on this process. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The limit that the files in a group's folder set, or infinity. `is_unified` says that they are of version 2. */
typedef double (*FlowLimitReader)(const char *folder, gboolean is_unified);

/* The least limit of the process's group for a controller, such as "cpu", and of the groups above it; or infinity. */
double flow_cgroup_find_limit(const char *controller, FlowLimitReader read_limit);

G_END_DECLS
