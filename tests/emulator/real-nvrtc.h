/* NVIDIA's own NVRTC, which needs no GPU. */
#pragma once

#include <glib.h>

typedef struct {
  char *log;
  char *symbol, *digest; /* if it compiled: the function's mangled name, and a digest of the cubin */
} Verdict;

/* Whether the source compiles. `headers` is an a{ss} of their names and texts. */
gboolean ask_real_nvrtc(const char *source, const char *path, GVariant *headers, int n_options,
                        const char *const *options, const char *function, Verdict *verdict);
void verdict_clear(Verdict *verdict);
