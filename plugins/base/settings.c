#include "plugins/base/settings.h"

#include "common/types/error.h"
#include "common/types/text.h"

typedef struct {
  GValue present; /* what the application sees */
  GValue latched; /* what hooks see */
  gboolean was_set;
} Setting;

static GQuark table_quark(void) {
  return g_quark_from_static_string("flow-settings");
}

static void setting_free(gpointer data) {
  Setting *setting = data;
  g_value_unset(&setting->present);
  g_value_unset(&setting->latched);
  g_free(setting);
}

/* From GParamSpec to Setting. The caller holds the object's lock, as for find_setting(). */
static GHashTable *get_table(GObject *object) {
  GHashTable *table = g_object_get_qdata(object, table_quark());
  if (!table) {
    table = g_hash_table_new_full(NULL, NULL, NULL, setting_free);
    g_object_set_qdata_full(object, table_quark(), table, (GDestroyNotify)g_hash_table_unref);
  }
  return table;
}

static Setting *find_setting(GObject *object, GParamSpec *spec) {
  GHashTable *table = get_table(object);
  Setting *setting = g_hash_table_lookup(table, spec);
  if (!setting) {
    setting = g_new0(Setting, 1);
    g_param_value_set_default(spec, g_value_init(&setting->present, spec->value_type));
    g_param_value_set_default(spec, g_value_init(&setting->latched, spec->value_type));
    g_hash_table_insert(table, spec, setting);
  }
  return setting;
}

typedef struct {
  const FlowLiveHooks *hooks;
  gpointer data;
} Live;

static GQuark live_quark(void) {
  return g_quark_from_static_string("flow-live-settings");
}

void flow_settings_hand_over_live(gpointer element, const FlowLiveHooks *hooks, gpointer data) {
  g_object_set_qdata_full(element, live_quark(), g_memdup2(&(Live){hooks, data}, sizeof(Live)), g_free);
}

/* NULL for a setting that is kept here. */
static const Live *find_live(GObject *object, const GParamSpec *spec) {
  gboolean is_live_text = spec->flags & GST_PARAM_MUTABLE_PLAYING && spec->value_type == G_TYPE_STRING;
  return is_live_text ? g_object_get_qdata(object, live_quark()) : NULL;
}

static void set_property(GObject *object, G_GNUC_UNUSED guint id, const GValue *value, GParamSpec *spec) {
  const Live *live = find_live(object, spec);
  if (live) {
    live->hooks->set(live->data, spec->name, g_value_get_string(value));
    return;
  }
  GST_OBJECT_LOCK(object);
  Setting *setting = find_setting(object, spec);
  GValue *present = &setting->present;
  setting->was_set = TRUE;
  if (G_VALUE_HOLDS_STRING(value) && !g_value_get_string(value))
    g_param_value_set_default(spec, present);
  else
    g_value_copy(value, present);
  GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, G_GNUC_UNUSED guint id, GValue *value, GParamSpec *spec) {
  const Live *live = find_live(object, spec);
  if (live) {
    g_value_take_string(value, live->hooks->get(live->data, spec->name));
    return;
  }
  GST_OBJECT_LOCK(object);
  g_value_copy(&find_setting(object, spec)->present, value);
  GST_OBJECT_UNLOCK(object);
}

void flow_class_add_setting(gpointer element_class, GParamSpec *spec) {
  GObjectClass *object_class = element_class;
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  g_object_class_install_property(object_class, g_param_spec_get_name_quark(spec), spec);
}

void flow_class_add_text(gpointer element_class, const char *name, const char *blurb, const char *fallback) {
  flow_class_add_setting(element_class, g_param_spec_string(name, NULL, blurb, fallback, FLOW_SETTING_FLAGS));
}

void flow_class_add_live_text(gpointer element_class, const char *name, const char *blurb) {
  flow_class_add_setting(element_class, g_param_spec_string(name, NULL, blurb, NULL, FLOW_LIVE_SETTING_FLAGS));
}

void flow_class_add_flag(gpointer element_class, const char *name, const char *blurb, gboolean fallback) {
  flow_class_add_setting(element_class, g_param_spec_boolean(name, NULL, blurb, fallback, FLOW_SETTING_FLAGS));
}

gboolean flow_has_setting(gpointer element, const char *name) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != NULL;
}

gboolean flow_setting_was_set(gpointer element, const char *name) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  GST_OBJECT_LOCK(element);
  gboolean was_set = find_setting(element, spec)->was_set;
  GST_OBJECT_UNLOCK(element);
  return was_set;
}

static GParamSpec *find_spec(gpointer element, const char *name) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
  g_assert(spec);
  return spec;
}

static const GValue *get_latched(gpointer element, GParamSpec *spec) {
  GST_OBJECT_LOCK(element);
  const GValue *value = &find_setting(element, spec)->latched;
  GST_OBJECT_UNLOCK(element);
  return value;
}

const GValue *flow_setting(gpointer element, const char *name) {
  return get_latched(element, find_spec(element, name));
}

const char *flow_setting_text(gpointer element, const char *name) {
  GParamSpec *spec = find_spec(element, name);
  const Live *live = find_live(element, spec);
  return live ? live->hooks->show(live->data, spec->name) : g_value_get_string(get_latched(element, spec));
}

gboolean flow_setting_flag(gpointer element, const char *name) {
  return g_value_get_boolean(flow_setting(element, name));
}

gboolean flow_setting_count(gpointer element, const char *name, gint64 least, gint64 *count, GError **error) {
  const char *text = flow_setting_text(element, name);
  if (!text)
    return TRUE;
  gint64 value = 0;
  if (!flow_text_parse_count(text, &value) || value < least)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "%s must be a whole number from %" G_GINT64_FORMAT " up, such as 1000 or 1e6, not '%s'.", name,
                     least, text);
  *count = value;
  return TRUE;
}

gboolean flow_setting_choice(gpointer element, const char *name, const char *const *words, int *choice,
                             GError **error) {
  const char *text = flow_setting_text(element, name);
  if (!text)
    return TRUE;
  g_autoptr(GString) list = g_string_new(NULL);
  for (int i = 0; words[i]; i++) {
    if (g_str_equal(text, words[i])) {
      *choice = i;
      return TRUE;
    }
    if (i > 0)
      g_string_append(list, words[i + 1] ? ", " : " or ");
    g_string_append(list, words[i]);
  }
  return flow_fail(error, FLOW_ERROR_SETTING, "%s must be %s, not '%s'.", name, list->str, text);
}

void flow_settings_latch(gpointer element) {
  GST_OBJECT_LOCK(element);
  GHashTableIter settings;
  g_hash_table_iter_init(&settings, get_table(element));
  for (gpointer value; g_hash_table_iter_next(&settings, NULL, &value);) {
    Setting *setting = value;
    g_value_copy(&setting->present, &setting->latched);
  }
  GST_OBJECT_UNLOCK(element);
}
