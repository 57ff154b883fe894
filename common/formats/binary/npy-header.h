/* The header of an npy file: a magic, a version, a length, and that much text, which gives a dtype and a shape. */
#pragma once

#include "common/formats/binary/layout.h"

G_BEGIN_DECLS

/* This many first bytes tell the size of a header, and none is shorter. */
enum { FLOW_NPY_PREFIX = 12 };

/* The size of the whole header, or 0. `subject` is the input's name. */
gsize flow_npy_header_measure(const guint8 prefix[FLOW_NPY_PREFIX], const char *subject, GError **error);
FlowBinaryLayout *flow_npy_header_parse(const guint8 *header, gsize size, const char *subject, GError **error);
/* Whether these columns are written as a 2-D array, for which strings must all have one width. */
gboolean flow_npy_is_matrix(const FlowBinaryLayout *layout);
/* For a packed layout. Its length does not depend on `rows`. */
GString *flow_npy_header_format(const FlowBinaryLayout *layout, gint64 rows);

G_END_DECLS
