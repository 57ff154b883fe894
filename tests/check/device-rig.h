/* For tests of the primitives, on the device that GST_FLOW_DEVICE names: builds a graph over data that is kept both
 * there and on the host, where plain C computes it again a row at a time. */
#pragma once

#include "common/batch/device.h"

#include <gst/check/gstcheck.h>

G_BEGIN_DECLS

/* Unlike ck_assert_msg(), it costs nothing when it holds, and so can be used for each row. */
#define expect(condition, ...)                                                                                         \
  G_STMT_START {                                                                                                       \
    if (G_UNLIKELY(!(condition)))                                                                                      \
      ck_abort_msg(__VA_ARGS__);                                                                                       \
  }                                                                                                                    \
  G_STMT_END

#define N_PHYSICAL_TYPES (FLOW_TYPE_F64 + 1)

typedef struct {
  FlowStream *stream;
  const FlowDeviceClass *backend;
  FlowBuilder *builder;
  GArray *bindings, *host_bindings; /* of FlowBinding, by slot */
  GArray *roots;                    /* of FlowRef; the predicate is `true` until it is set */
  guint64 seed;
} Rig;

/* What `evaluate` gave, on the host. */
typedef struct {
  gint64 rows;
  GPtrArray *outputs; /* for each root after the predicate */
  guint64 *selection;
} Evaluated;

Rig *rig_new(void);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

/* Whether the device is the emulator, on which a row takes far longer. */
gboolean rig_is_emulated(void);
/* A size that is meant to be large for the device: on the emulator, which is small, an eighth. */
gint32 rig_scaled(gint32 rows);

/* The same sequence in every run. */
guint64 rig_random(Rig *rig);
double rig_random_between(Rig *rig, double low, double high);
/* Values of every magnitude. They begin with each of a type's edge cases, each `repeats` times, RIG_EDGES times over:
 * two arrays with `repeats` of 1 and RIG_EDGES hold every pair of them. */
gpointer rig_random_values(Rig *rig, FlowType type, gint64 length, guint repeats);
enum { RIG_EDGES = 32 };

/* Binds a copy of `data` to a new slot, as `layout` says. */
guint rig_bind(Rig *rig, const void *data, gsize size, FlowBinding layout);
guint rig_bind_dense(Rig *rig, FlowType type, const void *values, gint64 length);
FlowRef rig_column(Rig *rig, FlowType type, const void *values, gint64 length);
FlowRef rig_random_column(Rig *rig, FlowType type, gint64 length, guint repeats);
FlowRef rig_scalar(Rig *rig, FlowType type, FlowScalar value);
/* Gives a scalar another value, which leaves the graph as it is. */
void rig_set_scalar(Rig *rig, FlowRef scalar, FlowScalar value);

void rig_set_predicate(Rig *rig, FlowRef predicate);
void rig_add_root(Rig *rig, FlowRef root);
/* Leaves only the predicate. */
void rig_clear_roots(Rig *rig);
void rig_view(Rig *rig, gint64 start, gint64 rows, FlowView *view);
/* Adds that view to the reducer, and fails if it cannot. */
void rig_reduce(Rig *rig, FlowReducer *reducer, gint64 start, gint64 rows, gint64 most_keys);

gpointer rig_download(Rig *rig, FlowStorage *storage, gsize size);
/* With `bitmaps`, every other bool root is stored as one. */
void rig_evaluate(Rig *rig, gint64 start, gint64 rows, gboolean bitmaps, Evaluated *result);
void evaluated_clear(Evaluated *evaluated);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evaluated, evaluated_clear)
/* Fails unless the device gives the same rows, selection and bits as plain C, where all NaNs count as one. */
void rig_check(Rig *rig, gint64 start, gint64 rows);

/* A suite's test case, with time for millions of rows under a sanitiser. */
TCase *rig_test_case(Suite *suite, const char *name);

G_END_DECLS
