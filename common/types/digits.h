/* The C++ libraries' number conversions, for text.c. */
#pragma once

#include "common/types/text.h"

G_BEGIN_DECLS

/* The text is not empty. A number too large for the type is refused, not made infinite. */
gboolean flow_digits_parse_f32(const char *text, gsize length, float *value);
gboolean flow_digits_parse_f64(const char *text, gsize length, double *value);

/* Each returns the length that it wrote. */
gsize flow_digits_format_i64(gint64 value, char text[FLOW_TEXT_CAPACITY]);
gsize flow_digits_format_u64(guint64 value, char text[FLOW_TEXT_CAPACITY]);
gsize flow_digits_format_f32(float value, char text[FLOW_TEXT_CAPACITY]);
gsize flow_digits_format_f64(double value, char text[FLOW_TEXT_CAPACITY]);

G_END_DECLS
