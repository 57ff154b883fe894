/* A reader's `keep`: the columns that it gives out, in order. A parser need not read the others. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* NULL keeps every column. */
typedef struct {
  GStrv names;
  FlowDictionary *lookup; /* of those names */
  FlowSchema *schema;     /* of the batches, once there has been one */
  guint *fields;          /* where a parser's batches have those columns */
  gint64 rows;            /* in the batches so far */
} FlowKeep;

/* Sets `*keep` to NULL if the text is NULL or blank, or if this fails. */
gboolean flow_keep_read(const char *text, FlowKeep **keep, GError **error);
void flow_keep_free(FlowKeep *keep);

/* For any thread. */
static inline gboolean flow_keep_has(const FlowKeep *keep, const char *name, gsize length) {
  guint32 code = 0;
  return !keep || flow_dictionary_find(keep->lookup, name, length, &code);
}

/* Whether `keep` is set, and `types` names all its columns. */
gboolean flow_keep_is_declared(const FlowKeep *keep, const FlowSchema *types);
/* Fails unless every column that is kept is among `names`. `subject` names their input. */
gboolean flow_keep_check(const FlowKeep *keep, const char *subject, GStrv names, GError **error);
/* Takes each batch of a parser in turn, and returns one of the columns that are kept. */
FlowBatch *flow_keep_apply(FlowKeep *keep, FlowBatch *batch, const char *subject, GError **error);

G_END_DECLS
