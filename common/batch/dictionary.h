/* Distinct strings, numbered from 0 in the order in which they were added. They live on the host.
 *
 * A dictionary is only added to while its maker alone holds it. Once a batch has it, it never changes, so its address
 * (with a reference held) identifies its content, and tables made from it can be kept for the next batch. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowDictionary FlowDictionary;

FlowDictionary *flow_dictionary_new(void);
/* One with the same codes, to add to. */
FlowDictionary *flow_dictionary_copy(const FlowDictionary *dictionary);
FlowDictionary *flow_dictionary_ref(FlowDictionary *dictionary);
void flow_dictionary_unref(FlowDictionary *dictionary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowDictionary, flow_dictionary_unref)

guint32 flow_dictionary_size(const FlowDictionary *dictionary);
/* Host memory in use. */
gsize flow_dictionary_bytes(const FlowDictionary *dictionary);
/* The string's code, added if it is new. `text` must not point into this dictionary. */
guint32 flow_dictionary_add(FlowDictionary *dictionary, const char *text, gsize length);
/* Likewise for a string of another dictionary. */
guint32 flow_dictionary_add_from(FlowDictionary *dictionary, const FlowDictionary *source, guint32 code);
/* Likewise for all of them, whose new codes it puts in `codes`. */
void flow_dictionary_add_all(FlowDictionary *dictionary, const FlowDictionary *source, guint32 *codes);
gboolean flow_dictionary_find(const FlowDictionary *dictionary, const char *text, gsize length, guint32 *code);
/* Followed by a NUL, though it may also hold some; valid until the next addition. `length` may be NULL. */
const char *flow_dictionary_get(const FlowDictionary *dictionary, guint32 code, gsize *length);
/* Compares two of its strings by their bytes. */
gint flow_dictionary_compare(const FlowDictionary *dictionary, guint32 a, guint32 b);

/* Most comparisons of these are settled by the first eight bytes, without a visit to the strings. */
typedef struct {
  guint64 prefix;
  guint32 code;
} FlowSortedString;

static inline gint flow_sorted_string_compare(const FlowDictionary *dictionary, const FlowSortedString *a,
                                              const FlowSortedString *b) {
  if (a->prefix != b->prefix)
    return a->prefix < b->prefix ? -1 : 1;
  return flow_dictionary_compare(dictionary, a->code, b->code);
}

/* A new array of the strings from code `first` on, sorted by their bytes. */
FlowSortedString *flow_dictionary_sort(const FlowDictionary *dictionary, guint32 first);
/* A new array that gives each code's place among the strings sorted by their bytes. */
guint32 *flow_dictionary_ranks(const FlowDictionary *dictionary);

G_END_DECLS
