/* The Python literals that the header of an npy file is made of. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Reads UTF-8 text, and gives NULL if it is not one literal. A string becomes `s`, a whole number that is not negative
 * `x`, a bool `b`, a tuple or list `av`, and a dictionary with strings for keys `a{sv}`. */
GVariant *flow_literal_parse(const char *text);
/* Appends UTF-8 text as a string literal, all in ASCII. */
void flow_literal_append_string(GString *output, const char *text);

G_END_DECLS
