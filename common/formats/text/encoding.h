/* Text of any encoding as UTF-8, with no byte order mark.
 *
 * Unless `encoding` is set, a byte order mark or the pattern of NULs tells UTF-16 and UTF-32. Other text is UTF-8 if
 * its first character outside ASCII is, and else Windows-1252. What is taken for UTF-8 is passed on unchecked. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* `encoding` may be NULL. */
gboolean flow_encoding_check(const char *encoding, GError **error);
/* A layer over an input that is peekable, and not yet read. It borrows both arguments. */
FlowInput *flow_encoding_input_new(FlowInput *below, const FlowFormatOptions *options);
/* Lets it warn if it falls back on Windows-1252. */
void flow_encoding_input_allow_warning(FlowInput *input);

/* What one reading of an input has shown. */
typedef struct {
  guint64 size; /* of the text that it gave */
  gboolean has_ended;
  gboolean is_ascii, is_utf8; /* those bytes were the one, or all the input's are taken for the other */
} FlowTextFacts;

FlowTextFacts flow_encoding_input_get_facts(const FlowInput *input);
/* Lets it skip bytes that an earlier reading found no need to convert. */
void flow_encoding_input_recall(FlowInput *input, FlowTextFacts facts);
/* After the first read: whether its start or the settings called for a conversion. A guess may come at any time. */
gboolean flow_encoding_input_is_recoding(const FlowInput *input);

G_END_DECLS
