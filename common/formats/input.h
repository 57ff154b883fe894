/* The bytes that a parser reads, in order. An input never waits: it gives what is at hand. One input may be a layer
 * over another, which it unpacks or converts. */
#pragma once

#include "common/formats/file.h"
#include "common/formats/host.h"
#include "common/formats/share.h"

G_BEGIN_DECLS

typedef struct FlowInput FlowInput;

struct FlowInput {
  /* Returns how many bytes it gave, or -1. Fewer than `size` means that there are no more at hand, and `has_ended` then
   * says whether more may come. It may write to all of `size`. */
  gssize (*read)(FlowInput *input, guint8 *target, gsize size, GError **error);
  void (*free)(FlowInput *input);
  gboolean has_ended;
  const char *name; /* for messages, in UTF-8; NULL if it has none */
  /* If the bytes are those of a file as they lie there, that file, which a parser may read in any order instead. */
  FlowFile *file;
  guint64 position; /* how much of the file is done, for progress; a parser that reads the file itself sets this */
  FlowShare *share; /* for a parser: the part to give, or NULL for all */
  /* Passes over the next bytes without reading them, or returns FALSE and does nothing. May be NULL. */
  gboolean (*skip)(FlowInput *input, guint64 size);
};

static inline gssize flow_input_read(FlowInput *input, void *target, gsize size, GError **error) {
  return input->read(input, (guint8 *)target, size, error);
}

static inline gboolean flow_input_skip(FlowInput *input, guint64 size) {
  return input->skip && input->skip(input, size);
}

static inline void flow_input_free(FlowInput *input) {
  input->free(input);
}

/* Its name, or words for one that has none, to open a sentence. */
static inline const char *flow_input_subject(const FlowInput *input) {
  return input->name ? input->name : "The input";
}

/* Borrows the file, which is open. A long read is shared among the host's threads. */
FlowInput *flow_input_new_for_file(FlowFile *file, const FlowHost *host);
/* As the file's own `read`, but shared among the host's threads if it is long. */
gboolean flow_file_read_in_parallel(FlowFile *file, const FlowHost *host, guint64 offset, guint8 *target, gsize size,
                                    GError **error);

/* A layer that borrows `below`, and lets its first bytes be looked at before they are read. */
FlowInput *flow_input_new_peekable(FlowInput *below);
enum { FLOW_PEEK_SIZE = 16 };
/* Before any read: points at those of the first FLOW_PEEK_SIZE bytes that are at hand, and returns how many, or -1.
 * `*is_all` says that there will be no more of them. */
gssize flow_input_peek(FlowInput *peekable, const guint8 **bytes, gboolean *is_all, GError **error);

G_END_DECLS
