/* Moves one channel's letters through MPI. For the courier's thread.
 *
 * A letter is two messages: its head with its label, sent synchronously, and its body. A receiver matches a head only
 * when its inbox has room, so MPI holds back the senders, and keeps only a few messages of each. A wire outlasts a
 * channel that is closed early: it drops what comes until every rank has sent its last letter. */
#pragma once

#include "plugins/mpi/channel.h"
#include "plugins/mpi/notices.h"

G_BEGIN_DECLS

typedef struct FlowWire FlowWire;

/* How soon it should be pumped again, from the least urgent. */
typedef enum { FLOW_WIRE_IDLE, FLOW_WIRE_ACTIVE, FLOW_WIRE_TRANSFERRING } FlowWireActivity;

/* It may be made by another rank's hello, before this rank has a channel for it. */
FlowWire *flow_wire_new(guint64 id, FlowNotices *notices);
void flow_wire_free(FlowWire *wire);
guint64 flow_wire_id(const FlowWire *wire);
/* 0 and NULL until it is attached. */
int flow_wire_tag(const FlowWire *wire);
FlowChannel *flow_wire_channel(const FlowWire *wire);

/* Greets the other ranks. It receives on `tag` and the next. `terms` must be the same on all ranks. */
gboolean flow_wire_attach(FlowWire *wire, FlowChannel *channel, const char *terms, int tag, GError **error);
/* A notice of this channel, or any goodbye. */
void flow_wire_hear(FlowWire *wire, const FlowNotice *notice, guint sender);
/* For an attached wire. Raises `*activity` if it should. After an error, MPI can no longer be used. */
gboolean flow_wire_pump(FlowWire *wire, FlowWireActivity *activity, GError **error);
gboolean flow_wire_is_done(const FlowWire *wire);

/* For the thread that finalises MPI, which closes the GPU memory that it has mapped, and needs the context for that. */
void flow_wire_enter_device(void);

G_END_DECLS
