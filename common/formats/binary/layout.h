/* Where the values of a table lie in binary data, and how they are held.
 *
 * A row is one or more items of one size, and each column is a field of one of them. Rows follow one another, but in
 * Fortran order the first item of every row comes first, then the second of every row, and so on. */
#pragma once

#include "common/types/schema.h"

G_BEGIN_DECLS

/* The bytes that make a batch, and so the most that a row may have. */
enum { FLOW_BINARY_BATCH_BYTES = 16 << 20 };
/* NumPy's "not a time". */
#define FLOW_NAT G_MININT64

/* NumPy's letters. */
typedef enum {
  FLOW_KIND_BOOL = 'b',
  FLOW_KIND_SIGNED = 'i',
  FLOW_KIND_UNSIGNED = 'u',
  FLOW_KIND_FLOAT = 'f',
  FLOW_KIND_TIME = 'M',
  FLOW_KIND_DURATION = 'm',
  FLOW_KIND_BYTES = 'S',
  FLOW_KIND_UNICODE = 'U',
} FlowKind;

typedef struct {
  char *name;
  FlowType type;    /* of its column */
  FlowType natural; /* what that is unless `types` says otherwise */
  FlowKind kind;
  gboolean is_big_endian;
  gsize item, offset, size; /* the item's number; then bytes within it */
  /* A time or duration counts steps of `multiplier / divisor` nanoseconds, or of `multiplier` months. */
  gint64 multiplier, divisor;
  gboolean counts_months;
} FlowBinaryField;

typedef struct {
  GArray *fields; /* of FlowBinaryField */
  gsize item_size, n_items;
  gboolean is_fortran;
  gint64 rows; /* -1 if they go on to the end of the input */
} FlowBinaryLayout;

/* With no fields yet, one item a row, and rows to the end of the input. */
FlowBinaryLayout *flow_binary_layout_new(void);
/* The columns with no padding, little-endian. A string has `widths[column]` characters. */
FlowBinaryLayout *flow_binary_layout_new_packed(const FlowSchema *schema, const guint32 *widths);
void flow_binary_layout_free(FlowBinaryLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowBinaryLayout, flow_binary_layout_free)

static inline FlowBinaryField *flow_binary_field(const FlowBinaryLayout *layout, guint index) {
  return &g_array_index(layout->fields, FlowBinaryField, index);
}

static inline gsize flow_binary_row_size(const FlowBinaryLayout *layout) {
  return layout->item_size * layout->n_items;
}

/* Applies `names`, which may be NULL, and then `types`, and gives the columns. `subject` is the input's name. */
FlowSchema *flow_binary_layout_settle(FlowBinaryLayout *layout, GStrv names, const FlowSchema *types,
                                      const char *subject, GError **error);

G_END_DECLS
