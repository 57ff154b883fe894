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

/* A user's source, which may include files. */
typedef struct {
  const char *source, *target;
  const char *path;                /* that messages give it */
  const char *function;            /* a kernel in it, as C++ names it */
  const char *const *folders;      /* to look for includes in, then NULL */
  const FlowDeviceHeader *headers; /* beyond the project's; they come before the folders */
  guint n_headers;
} FlowCompilation;

/* The folder of the CUDA toolkit's headers, with no link in its path; NULL if there is none. */
char *flow_compiler_find_toolkit_headers(void);
/* `includes` stands for the files that it includes. */
char *flow_compiler_digest_custom(const FlowCompilation *compilation, const char *includes);
/* Gives the function's name in the image or, if the source is at fault, the compiler's errors. */
GBytes *flow_compiler_compile_custom(const FlowCompilation *compilation, char **symbol, char **log, GError **error);

G_END_DECLS
