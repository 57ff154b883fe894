/* The device interface: memory, streams of work, and the few primitives over which every operator is written.
 *
 * A call may return before its work has run. The back end orders the work after whatever wrote its inputs, on any
 * stream, and keeps the inputs alive until it has read them. A failure may be reported by a later call. */
#pragma once

#include "common/batch/fold.h"
#include "common/batch/tasks.h"
#include "common/batch/view.h"

G_BEGIN_DECLS

typedef struct FlowDeviceClass FlowDeviceClass;

/* Devices last as long as the process. */
struct FlowDevice {
  const FlowDeviceClass *backend;
  const char *name;        /* "cpu" or "cuda:N" */
  const char *description; /* such as "NVIDIA H100 80GB HBM3" or "16 threads, AVX2" */
  gboolean is_host;        /* its storage is host memory, whose `device` is NULL */
  guint64 memory;          /* of a GPU, in bytes */
};

/* An ordered queue of work, owned by one element and used by one thread at a time. A back end extends it. */
typedef struct {
  FlowDevice *device;
  char *owner;    /* for statistics: the element's name */
  FlowRunner run; /* the host's threads, which a GPU's stream may use for long uploads; or NULL */
} FlowStream;

/* Where `evaluate` put the values of one root. They are dense, and start at a multiple of 64 bytes. */
typedef struct {
  gboolean as_bitmap; /* set by the caller: store this bool root as flow_bitmap_size() bytes of bits */
  FlowStorage *storage;
} FlowOutput;

typedef struct {
  FlowOutput *outputs;    /* the caller's array: one for each root after the predicate */
  gint64 rows;            /* how many passed the predicate */
  FlowStorage *selection; /* which, counted from the view's first row (see scalar.h); NULL for a predicate of `true` */
} FlowEvaluation;

/* A keyed reduction keeps a record of 64-bit words for each distinct key: the key's words, then each fold's state. */
typedef struct {
  guint n_key_words; /* with none, there is exactly one record, whose bits are the same run after run */
  guint n_folds;
  const FlowFold *folds;
} FlowReduction;

/* The roots of a view that is added to a reducer, after the predicate. A row that passes makes its key's record exist,
 * and enters each fold whose condition holds. */
#define FLOW_ROOT_KEY(word) (1U + (word))                                                  /* u64 */
#define FLOW_ROOT_CONDITION(reduction, fold) (1U + (reduction)->n_key_words + 3U * (fold)) /* bool */
#define FLOW_ROOT_OPERAND(reduction, fold) (FLOW_ROOT_CONDITION(reduction, fold) + 1U)     /* see FlowFold */
#define FLOW_ROOT_ORDER(reduction, fold) (FLOW_ROOT_CONDITION(reduction, fold) + 2U) /* u64; only a pick reads it */

/* A back end extends this. The stream and the reduction's folds outlive it. */
typedef struct {
  FlowStream *stream;
  FlowReduction reduction;
  gint64 most_on_host; /* its owner may set this: up to so many finished records may be given in the host's memory */
} FlowReducer;

typedef struct {
  FlowStorage *storage;
  gint64 count;  /* records, in no particular order */
  gint64 stride; /* bytes from one to the next */
} FlowRecords;

/* What the host does with one word of many records. */
typedef struct {
  guint64 (*visit)(gpointer data, guint64 word); /* returns the word that takes its place */
  gpointer data;
  gboolean changes; /* whether that may be another */
  gint64 count;     /* of the words visited so far */
} FlowWordVisitor;

typedef struct {
  FlowStorage *storage; /* NULL stands for zeros, of which the size and the place are multiples of 4 */
  gsize offset, size;
} FlowSpan;

typedef struct FlowScan FlowScan;
typedef struct FlowCorrelation FlowCorrelation;
typedef struct FlowCanvas FlowCanvas;

/* Primitives that serve one operator. The headers of the same names say what they do. */
typedef struct FlowSortingMethods FlowSortingMethods;
typedef struct FlowCountingMethods FlowCountingMethods;
typedef struct FlowMixtureMethods FlowMixtureMethods;
typedef struct FlowCustomMethods FlowCustomMethods;
typedef struct FlowLendingMethods FlowLendingMethods;

/* Gives the distinct keys that it meets the numbers from 1, with no gaps. A back end extends it. */
typedef struct {
  FlowStream *stream;
  gint64 count; /* of keys so far */
  /* NULL storage if keys are numbered in the order in which they came. Else, for each key, a u64 that is greater the
   * earlier it came in the view that brought it; borrowed until the next call. */
  FlowBinding earliness;
} FlowNumberer;

struct FlowDeviceClass {
  FlowStream *(*stream_new)(FlowDevice *device, GError **error);
  void (*stream_free)(FlowStream *stream);
  /* Blocks until all work on the stream has run. */
  gboolean (*wait)(FlowStream *stream, GError **error);

  /* Copies `size` host bytes, which the caller may reuse at once, to new storage. */
  FlowStorage *(*upload)(FlowStream *stream, const void *data, gsize size, GError **error);
  /* Copies the first `sizes[i]` bytes of each storage to `targets[i]` on the host, and waits once for them all. */
  gboolean (*download)(FlowStream *stream, guint count, FlowStorage *const *sources, const gsize *sizes,
                       void *const *targets, GError **error);

  /* New storage with these bytes, one span after another. */
  FlowStorage *(*concatenate)(FlowStream *stream, const FlowSpan *spans, guint count, GError **error);

  /* Stores each root after the predicate, for the rows that pass it, in order. On failure it leaves no storage. */
  gboolean (*evaluate)(FlowStream *stream, const FlowView *view, FlowEvaluation *result, GError **error);

  FlowReducer *(*reducer_new)(FlowStream *stream, const FlowReduction *reduction, GError **error);
  /* `most_keys` bounds the distinct keys of this view and all earlier ones together; G_MAXINT64 if nothing does. */
  gboolean (*reducer_add)(FlowReducer *reducer, const FlowView *view, gint64 most_keys, GError **error);
  /* Waits, and visits state word number `word` of every record, and of every part of one that is not yet combined. */
  gboolean (*reducer_visit)(FlowReducer *reducer, guint word, FlowWordVisitor *visitor, GError **error);
  /* After this the reducer can only be freed. */
  gboolean (*reducer_finish)(FlowReducer *reducer, FlowRecords *records, GError **error);
  void (*reducer_free)(FlowReducer *reducer);

  /* See scan.h. The view has from 1 to 2^31 - 1 rows. On failure it leaves no storage. */
  gboolean (*scan)(FlowStream *stream, const FlowView *view, FlowScan *scan, GError **error);

  FlowNumberer *(*numberer_new)(FlowStream *stream, guint n_key_words);
  /* The view's roots are the predicate and the key's words, and it has at least one row. Returns a u32 for each row:
   * its key's number, or 0 if it does not pass. Waits for `count`. */
  FlowStorage *(*numberer_add)(FlowNumberer *numberer, const FlowView *view, GError **error);
  void (*numberer_free)(FlowNumberer *numberer);

  /* New storage with the `rows` i64 `values` in the stable order of the u64 `keys`, each of which is below 2^bits. */
  FlowStorage *(*sort)(FlowStream *stream, FlowStorage *keys, guint bits, FlowStorage *values, gint64 rows,
                       GError **error);

  /* See correlation.h. New storage with the results, of which there is at least one, frame after frame. */
  FlowStorage *(*correlate)(FlowStream *stream, const FlowCorrelation *correlation, GError **error);

  /* See canvas.h. If the memory has a queue, its later work comes after this. Otherwise it waits. */
  gboolean (*paint)(FlowStream *stream, const FlowView *view, const FlowCanvas *canvas, GError **error);

  const FlowSortingMethods *sorting;
  const FlowCountingMethods *counting;
  const FlowMixtureMethods *mixture;
  const FlowCustomMethods *custom;   /* NULL on the host */
  const FlowLendingMethods *lending; /* NULL on the host */
};

FlowStream *flow_stream_new(FlowDevice *device, const char *owner, GError **error);
void flow_stream_free(FlowStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowStream, flow_stream_free)

static inline const FlowDeviceClass *flow_stream_backend(const FlowStream *stream) {
  return stream->device->backend;
}

static inline void flow_reducer_clear(FlowReducer **reducer) {
  if (*reducer)
    flow_stream_backend((*reducer)->stream)->reducer_free(*reducer);
  *reducer = NULL;
}

static inline void flow_numberer_clear(FlowNumberer **numberer) {
  if (*numberer)
    flow_stream_backend((*numberer)->stream)->numberer_free(*numberer);
  *numberer = NULL;
}

/* New host storage with the first `size` bytes of `source`. It waits for them. */
FlowStorage *flow_stream_download(FlowStream *stream, FlowStorage *source, gsize size, GError **error);
/* Uploads `length` dense values and binds them as a table. The caller owns the binding's storage. */
gboolean flow_stream_upload_table(FlowStream *stream, FlowType type, const void *values, gint64 length,
                                  FlowBinding *binding, GError **error);

/* `count` words in the host's memory, `stride` bytes apart. */
void flow_visit_words(FlowWordVisitor *visitor, gpointer first, gint64 count, gint64 stride);
gsize flow_spans_size(const FlowSpan *spans, guint count);
/* The place in a record of a fold's first word; for `n_folds`, the number of words in a record. */
guint flow_reduction_word(const FlowReduction *reduction, guint fold);

G_END_DECLS
