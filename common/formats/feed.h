/* An input that is given its bytes as they come, as from a pipe. It keeps the first ones, to be read a second time. */
#pragma once

#include "common/formats/input.h"

G_BEGIN_DECLS

FlowInput *flow_feed_new(void);
/* Once it has no bytes at hand. It holds `bytes` until they are read. NULL, or no bytes, is the end. */
void flow_feed_add(FlowInput *feed, GBytes *bytes);
/* Whether it has kept as much as it will, and so gives no more until it is rewound. */
gboolean flow_feed_is_full(const FlowInput *feed);
/* Keeps no more. With `rewind`, it gives what it has kept again first. */
void flow_feed_stop_keeping(FlowInput *feed, gboolean rewind);

G_END_DECLS
