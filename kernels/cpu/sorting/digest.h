/* Sums wide keys up in 32 bits. A greater key never has a lesser digest, and few different keys have the same one. */
#pragma once

#include "common/batch/storage.h"

G_BEGIN_DECLS

/* A u32 for each of the keys, which are below 2^bits, where that is above 2^32. */
FlowStorage *flow_digest_keys(const guint64 *keys, gsize count, guint bits, GError **error);

G_END_DECLS
