/* A batch: some rows of a stream. It is immutable and reference counted.
 *
 * Its columns are the roots of a graph (see FLOW_ROOT_VALUE). A column is stored if its root only reads memory, and
 * deferred otherwise; the predicate may still have to drop rows. Functions that take a stream work on that stream,
 * which must be on the batch's device. */
#pragma once

#include "common/batch/device.h"
#include "common/batch/dictionary.h"
#include "common/types/schema.h"

G_BEGIN_DECLS

typedef struct {
  gatomicrefcount references;
  FlowSchema *schema;
  FlowDevice *device;
  FlowView view;
  gboolean is_passing;                 /* its maker drains the operator that gets it before anything else comes */
  FlowCharge rows_charge, host_charge; /* of one that is kept: see keeping.h */
  FlowDictionary *dictionaries[];      /* for each column: a string column's, else NULL */
} FlowBatch;

/* A stored column. It borrows what it points to. */
typedef struct {
  FlowStorage *values;
  gint64 offset, stride;  /* in bytes; a stride of 0 stands for the type's size */
  FlowStorage *validity;  /* NULL if no row is null */
  gint64 validity_offset; /* in bits */
  FlowDictionary *dictionary;
} FlowColumn;

/* Takes what `view` holds, and leaves it empty. The maker then sets each string column's dictionary to a reference. */
FlowBatch *flow_batch_new(FlowSchema *schema, FlowDevice *device, FlowView *view);
/* Likewise, with the schema and dictionaries of `model`. */
FlowBatch *flow_batch_new_like(const FlowBatch *model, FlowDevice *device, FlowView *view);
/* A batch of columns that are stored on `device`, whose row() counts from `first_row`. */
FlowBatch *flow_batch_new_stored(FlowSchema *schema, FlowDevice *device, const FlowColumn *columns, gint64 rows,
                                 gint64 first_row);
FlowBatch *flow_batch_ref(FlowBatch *batch);
void flow_batch_unref(FlowBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowBatch, flow_batch_unref)

/* Some of the `view.rows` rows. Computes and copies nothing. */
FlowBatch *flow_batch_slice(const FlowBatch *batch, gint64 first, gint64 rows);
/* The memory that the batch keeps alive. */
guint64 flow_batch_bytes(const FlowBatch *batch);
/* Whether it reads an application's memory. */
gboolean flow_batch_has_lent_storage(const FlowBatch *batch);
/* Whether its memory may be from a small pool, which an operator that kept the batch would starve. */
gboolean flow_batch_is_lent(const FlowBatch *batch);

/* FALSE if the column is deferred or a predicate is pending. */
gboolean flow_batch_get_column(const FlowBatch *batch, guint index, FlowColumn *column);

/* For a column on the host. */
static inline const void *flow_column_address(const FlowColumn *column, gint64 row) {
  return column->values->data + column->offset + row * column->stride;
}

static inline gboolean flow_column_is_valid(const FlowColumn *column, gint64 row) {
  return !column->validity || flow_bitmap_get(column->validity->data, column->validity_offset + row);
}

G_END_DECLS
