/* NVRTC, opened at run time. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  const char *name, *text;
} FlowDeviceHeader;

/* What a kernel may include. The build embeds them. */
extern const FlowDeviceHeader flow_device_headers[];
extern const guint flow_n_device_headers;

/* Gives NVRTC's major version. The functions below need this to have succeeded. */
gboolean flow_compiler_load(int *major, GError **error);
/* The option that targets a GPU of this compute capability (90 for 9.0), or NULL if NVRTC cannot. */
char *flow_compiler_target(int capability);
/* A digest of everything that decides what `source` compiles to. */
char *flow_compiler_digest(const char *source, const char *target);
/* A cubin; PTX for a GPU that is newer than NVRTC. */
GBytes *flow_compiler_compile(const char *source, const char *target, GError **error);

G_END_DECLS
