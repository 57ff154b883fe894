/* Short messages about channels, which pass the letters that wait for room. Each goes to every other rank, and those of
 * one rank arrive in order. For the courier's thread. */
#pragma once

#include "plugins/mpi/world.h"

G_BEGIN_DECLS

/* Letters have the tags after this. */
enum { FLOW_NOTICE_TAG = 0 };

typedef enum {
  FLOW_NOTICE_HELLO,   /* the sender has opened the channel; its first notice of it */
  FLOW_NOTICE_ENOUGH,  /* it wants no more rows */
  FLOW_NOTICE_ABORT,   /* the text is the reason */
  FLOW_NOTICE_GOODBYE, /* it will open no more channels */
} FlowNoticeKind;

typedef struct {
  FlowNoticeKind kind;
  int tag;         /* of a hello: on which the sender takes letters */
  guint64 channel; /* the same on all ranks */
  guint64 terms;   /* of a hello: a hash of what must be the same on all ranks, with which the text begins */
  char text[1000]; /* so short that MPI sends it at once, even to a rank that will never take it */
} FlowNotice;

/* Starts as zeros but for the first. */
typedef struct {
  MPI_Comm communicator;
  GQueue sending;
} FlowNotices;

/* `text`, which may be NULL, is cut to fit. */
gboolean flow_notices_announce(FlowNotices *notices, FlowNotice notice, const char *text, GError **error);
/* Sets `*sender` to -1 if no notice has come. */
gboolean flow_notices_poll(FlowNotices *notices, FlowNotice *notice, int *sender, GError **error);

G_END_DECLS
