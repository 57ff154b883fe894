/* Where a writer puts its bytes. FALSE with no error means that the element is stopping, or that a push was refused;
 * the writer then returns the same. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowTarget FlowTarget;

struct FlowTarget {
  /* Appends, with no buffering: each call is a system call or a GstBuffer. */
  gboolean (*write)(FlowTarget *target, const void *data, gsize size, GError **error);
  /* Whether `rewrite` will work. Ask no sooner than the first write is due. May be NULL, for no. */
  gboolean (*can_rewrite)(FlowTarget *target);
  /* After the last write: replaces the first `size` bytes. */
  gboolean (*rewrite)(FlowTarget *target, const void *data, gsize size, GError **error);
};

static inline gboolean flow_target_write(FlowTarget *target, const void *data, gsize size, GError **error) {
  return size == 0 || target->write(target, data, size, error);
}

/* Writes the text, and empties it. */
static inline gboolean flow_target_send(FlowTarget *target, GString *text, GError **error) {
  gboolean is_sent = flow_target_write(target, text->str, text->len, error);
  g_string_truncate(text, 0);
  return is_sent;
}

static inline gboolean flow_target_can_rewrite(FlowTarget *target) {
  return target->can_rewrite && target->can_rewrite(target);
}

G_END_DECLS
