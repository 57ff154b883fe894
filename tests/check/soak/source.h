/* soaksrc: a seekable source of a short stream, whose caps change.
 *
 * What it gives depends only on how many buffers it has given since the last flush, and on their caps. It gives
 * buffers in pairs that have the same caps, so a frame may be as long as two. Its properties:
 *
 *   kind      rows (t, k, x, s, where t counts them), table (k, v), video or audio
 *   changes   when the caps may change: anywhere, at-flush or never */
#pragma once

#include <gst/base/gstbasesrc.h>

enum { SOAK_BUFFERS = 24, SOAK_BUFFER_ROWS = 12 };
#define SOAK_BUFFER_TIME (10 * GST_MSECOND)

G_DECLARE_FINAL_TYPE(SoakSource, soak_source, SOAK, SOURCE, GstBaseSrc)

/* `n_variants` is how many caps a stream goes between: 2 or 3. */
void soak_source_register(guint n_variants);
/* From now on it chooses its caps and its pace at random. */
void soak_source_roughen(SoakSource *source, guint32 seed);
/* From its next flush or start on, it gives the stream that a new one would. */
void soak_source_calm(SoakSource *source);
