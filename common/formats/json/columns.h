/* The keys that a survey meets, what their values have in common, and the columns that follow from it. */
#pragma once

#include "common/formats/json/rows.h"
#include "common/formats/keep.h"
#include "common/formats/text/notation.h"

G_BEGIN_DECLS

/* The types that hold a value unchanged. With none, it takes a string. */
enum {
  FLOW_JSON_FITS_TIME = FLOW_EITHER_ORDER, /* a bit for each FlowDateOrder */
  FLOW_JSON_FITS_BOOL = 1 << 2,
  FLOW_JSON_FITS_I64 = 1 << 3,
  FLOW_JSON_FITS_U64 = 1 << 4,
  FLOW_JSON_FITS_F64 = 1 << 5,
  FLOW_JSON_FITS_ANYTHING = (1 << 6) - 1,
};

typedef struct {
  guint fits;
  guint kinds; /* a bit for each FlowJsonKind that it has had, but for objects that were flattened */
  gboolean has_inner_keys, is_declared;
  gboolean is_left_out; /* by `keep` */
  FlowType type;        /* if it is declared, or once the survey is concluded */
  gint field;           /* once the survey is concluded; -1 if it is no column */
} FlowJsonKey;

/* In order of first appearance. */
typedef struct {
  FlowDictionary *names;
  GArray *keys; /* a FlowJsonKey for each name */
} FlowJsonKeys;

void flow_json_keys_init(FlowJsonKeys *keys);
/* They may be all zeros. */
void flow_json_keys_clear(FlowJsonKeys *keys);

static inline FlowJsonKey *flow_json_keys_get(const FlowJsonKeys *keys, guint32 code) {
  return &g_array_index(keys->keys, FlowJsonKey, code);
}

/* Looks at `*code` first, since most rows have their keys in one order. Leaves it alone if the name is not there. */
static inline gboolean flow_json_keys_find(const FlowJsonKeys *keys, const char *name, gsize length, guint32 *code) {
  gsize known_length = 0;
  const char *known = *code < keys->keys->len ? flow_dictionary_get(keys->names, *code, &known_length) : NULL;
  return (known && known_length == length && memcmp(known, name, length) == 0) ||
         flow_dictionary_find(keys->names, name, length, code);
}

typedef struct {
  const FlowFormatOptions *options;
  FlowSchema *types;
  FlowKeep *keep;
  FlowJsonKeys declared, seen;
  guint date_orders;
  gboolean reads_other_keys;
} FlowJsonColumns;

/* They must be cleared even if it fails. */
gboolean flow_json_columns_init(FlowJsonColumns *columns, const FlowFormatOptions *options, GError **error);
void flow_json_columns_clear(FlowJsonColumns *columns);

/* Those of `wanted` that a value fits. */
guint flow_json_fits(const FlowJsonMember *member, guint wanted);
FlowType flow_json_type_of(guint fits);
/* An entry of `types`, fit to show. */
char *flow_json_describe_type(const char *name, FlowType type);

/* Adds what the stretch shows to `sighted`. For any thread. */
void flow_json_survey_stretch(const FlowJsonColumns *columns, FlowJsonRows *rows, FlowJsonKeys *sighted);
/* Takes those of each stretch in turn. */
gboolean flow_json_columns_add(FlowJsonColumns *columns, const FlowJsonKeys *sighted, const char *subject,
                               GError **error);
/* Whether `types` names every column that has been seen. */
gboolean flow_json_columns_are_declared(const FlowJsonColumns *columns);
/* Leaves in `seen` every key that is a column or holds some. */
FlowSchema *flow_json_columns_conclude(FlowJsonColumns *columns, gboolean is_whole, const char *subject,
                                       GError **error);

G_END_DECLS
