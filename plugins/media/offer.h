/* Chooses the video or audio that a stream's columns become. */
#pragma once

#include "common/types/schema.h"
#include "plugins/media/formats.h"

G_BEGIN_DECLS

/* Fixed caps that the pad's peer accepts: those that the rows came with if they still fit, else the nearest. */
GstCaps *flow_offer_choose(GstPad *pad, const FlowSchema *schema, GError **error);

G_END_DECLS
