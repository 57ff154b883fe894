/* Properties without boilerplate. A class declares them in class_init, and needs no fields, set_property, get_property
 * or finalize for them. Hooks read them by name, and see the values that they had when the element started, so an
 * application may set them from any thread.
 *
 * Sizes and durations are text, checked when the element starts: an integer property would refuse `1e6`, and
 * gst-launch-1.0 only warns of a value outside a GParamSpec's range. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define FLOW_SETTING_FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY)
#define FLOW_LIVE_SETTING_FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)

#define FLOW_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* These take over the class's set_property and get_property. Strings must be static. */
void flow_class_add_setting(gpointer element_class, GParamSpec *spec);
void flow_class_add_text(gpointer element_class, const char *name, const char *blurb, const char *fallback);
void flow_class_add_flag(gpointer element_class, const char *name, const char *blurb, gboolean fallback);
/* Text that an operator also takes up while playing. */
void flow_class_add_live_text(gpointer element_class, const char *name, const char *blurb);

gboolean flow_has_setting(gpointer element, const char *name);
/* Whether it has been given any value, even its default. */
gboolean flow_setting_was_set(gpointer element, const char *name);

/* For hooks. What they return is borrowed until the element stops or, for a live text, until the transform
 * that is made with it is freed. */
const GValue *flow_setting(gpointer element, const char *name);
const char *flow_setting_text(gpointer element, const char *name);
gboolean flow_setting_flag(gpointer element, const char *name);
/* Reads text such as `1000` or `1e6`, which must be `least` or more. Leaves `*count` alone if the text is NULL. */
gboolean flow_setting_count(gpointer element, const char *name, gint64 least, gint64 *count, GError **error);
/* Gives the place of the text among `words`, which end with NULL. Leaves `*choice` alone if the text is NULL. */
gboolean flow_setting_choice(gpointer element, const char *name, const char *const *words, int *choice, GError **error);

/* For base classes: shows hooks the present values of the properties. */
void flow_settings_latch(gpointer element);

typedef struct {
  void (*set)(gpointer data, const char *name, const char *text);
  char *(*get)(gpointer data, const char *name);        /* for the application */
  const char *(*show)(gpointer data, const char *name); /* for hooks */
} FlowLiveHooks;

/* For an instance's init function: these keep the element's live texts, whose names are static. */
void flow_settings_hand_over_live(gpointer element, const FlowLiveHooks *hooks, gpointer data);

G_END_DECLS
