/* A small matrix of finite numbers, written as text: the weights of a convolution. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

enum { FLOW_MATRIX_MOST_VALUES = 1 << 22 };

typedef struct {
  gint64 width, height; /* at least 1 */
  double values[];      /* line by line */
} FlowMatrix;

/* These give what g_free() frees. */

/* Zeros. */
FlowMatrix *flow_matrix_new(gint64 width, gint64 height);
/* Lines end at a semicolon or a line's end, and numbers at commas or spaces. Errors start with `subject`. */
FlowMatrix *flow_matrix_parse(const char *text, const char *subject, GError **error);
/* Likewise from a file, which may have comments after `# `. It has no semicolons, which may there stand for commas. */
FlowMatrix *flow_matrix_load(const char *path, GError **error);

G_END_DECLS
