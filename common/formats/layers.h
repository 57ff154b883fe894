/* What lies between the bytes of a file or a feed and a parser: unpacking, and conversion to UTF-8. The first bytes say
 * which are needed, and may say what the format is. */
#pragma once

#include "common/formats/format.h"
#include "common/formats/text/encoding.h"

G_BEGIN_DECLS

/* Starts as zeros. Each layer is over the one before it, and is NULL if it is not needed or not made yet. */
typedef struct {
  FlowInput *packed, *gzip, *plain, *decoder, *text;
  FlowInput *top; /* what the parser reads, once that is known */
} FlowLayers;

gboolean flow_layers_check_options(const FlowFormatOptions *options, GError **error);
/* Makes the layers that the bytes at hand allow, and returns FLOW_READ_BUSY once there is a `top`. If `*format` is a
 * guess, which may be NULL, it is then the one to use. */
FlowRead flow_layers_build(FlowLayers *layers, FlowInput *source, const FlowFormat **format, gboolean is_guess,
                           const FlowFormatOptions *options, GError **error);
/* For an input that is read twice, and should warn once. */
void flow_layers_allow_warnings(FlowLayers *layers, gboolean is_allowed);
void flow_layers_clear(FlowLayers *layers);

/* These three are for the layers over a file, once there is a `top`, and do nothing unless it is text. */

/* Before any read: whether the text is packed, or plainly in another encoding, and so of a length of its own. */
gboolean flow_layers_find_recoding(FlowLayers *layers, gboolean *is_recoded, GError **error);
FlowTextFacts flow_layers_get_facts(const FlowLayers *layers);
/* Lets `top` skip what an earlier reading of the file has shown to be safe. */
void flow_layers_recall(FlowLayers *layers, FlowTextFacts facts);

/* What a parser that reads the file itself has reported. */
static inline guint64 flow_layers_position(const FlowLayers *layers) {
  return layers->top ? layers->top->position : 0;
}

G_END_DECLS
