/* Cargo as bytes, for another process of the same build and byte order. The head, on the host, says where each column
 * lies in the body, and holds the strings. The body is one block, so that it is one copy and one message. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* Owns both. */
typedef struct {
  GBytes *head;
  FlowStorage *body;
} FlowParcel;

void flow_parcel_clear(FlowParcel *parcel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowParcel, flow_parcel_clear)

/* Fills an empty parcel with one or more rows, which had `n_columns` columns. The body is on the host unless it has at
 * least `least_on_device` bytes, and even then if its strings are a small part of their dictionary. */
gboolean flow_parcel_pack(FlowParcel *parcel, const FlowBatch *cargo, guint n_columns, gsize least_on_device,
                          FlowStream *stream, GError **error);

/* Keeps each column's dictionary while parcels bring the same strings, so that tables made from it last. */
typedef struct FlowUnpacker FlowUnpacker;

FlowUnpacker *flow_unpacker_new(FlowSchema *schema);
void flow_unpacker_free(FlowUnpacker *unpacker);
/* The body must be on the stream's device. */
FlowBatch *flow_unpacker_open(FlowUnpacker *unpacker, const FlowParcel *parcel, FlowStream *stream);

G_END_DECLS
