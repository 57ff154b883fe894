/* Whatever holds an operator's records, as a vocabulary needs to see it: one word of all of them at a time. */
#pragma once

#include "common/batch/scanning.h"

G_BEGIN_DECLS

/* The u64s of `array`, whose storage is owned by `*owner`. A change replaces that by a changed copy. */
typedef struct {
  FlowArray array;
  FlowStorage **owner;
} FlowHeldWords;

typedef struct {
  FlowStream *stream;
  FlowReducer *reducer; /* NULL if the records are elsewhere, in which case: */
  /* Appends FlowHeldWords for word number `word` of every record, as the aggregation's reduction numbers them. */
  gboolean (*list)(gpointer data, guint word, GArray *held, GError **error);
  gpointer data;
} FlowKeeper;

/* For `list`: appends one of some arrays. */
void flow_keeper_hold(GArray *held, FlowArrays *arrays, guint index);
/* Likewise for a word of a carry's records. */
void flow_keeper_hold_carry(GArray *held, FlowCarry *carry, const FlowReduction *reduction, guint word);

/* Waits, and visits that word of every record. A change must leave 0 as it is, and a reducer's keys too. */
gboolean flow_keeper_visit(const FlowKeeper *keeper, guint word, FlowWordVisitor *visitor, GError **error);

G_END_DECLS
