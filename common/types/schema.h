/* The names and types of a stream's columns. A schema is filled in once, then shared and never changed. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef struct {
  char *name; /* UTF-8 */
  FlowType type;
} FlowField;

/* A column of a file that the source could not read. It has no values, and is remembered so that using it, or losing
 * it, can be reported. */
typedef struct {
  char *name;
  char *reason; /* sentences that go on from "Column 'name' " */
} FlowUnread;

/* Starts the name of a column that an operator has added for itself, which no message offers. */
#define FLOW_HIDDEN "\x7f"

typedef struct {
  guint n_fields;
  FlowField *fields;
  gint width, height; /* of framed data, else 0 */
  gint sample_rate;   /* of audio, else 0 */
  /* Of rows that were video or audio: its caps without the size or the rate, as an interned string; else NULL. */
  const char *media;
  guint n_unread;
  FlowUnread *unread;
  GHashTable *places, *reasons; /* private: indices by name, of many fields and of any unread columns */
} FlowSchema;

/* For an error about a stream that is not framed. */
#define FLOW_FRAMING_ADVICE "Put flowframe before this element, and after any filter, which removes the framing."

FlowSchema *flow_schema_new(void);
/* With no fields, and the framing, sample rate, media and unread columns of `model`. */
FlowSchema *flow_schema_new_shaped_as(const FlowSchema *model);
/* Likewise but for the framing: for rows of which some may be missing. */
FlowSchema *flow_schema_new_unframed(const FlowSchema *model);
FlowSchema *flow_schema_ref(FlowSchema *schema);
void flow_schema_unref(FlowSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowSchema, flow_schema_unref)

/* 0 if the data is not framed. */
static inline gint64 flow_frame_rows(const FlowSchema *schema) {
  return (gint64)schema->width * schema->height;
}

/* Does not check for a repeated name: whoever takes names from a user does. Replaces an unread column. */
void flow_schema_append(FlowSchema *schema, const char *name, FlowType type);
/* The index of the first field of that name, or -1. */
gint flow_schema_find(const FlowSchema *schema, const char *name);
gboolean flow_schema_equal(const FlowSchema *a, const FlowSchema *b);

/* Does nothing if the name is taken. */
void flow_schema_add_unread(FlowSchema *schema, const char *name, const char *reason);
/* For the output of an operator that passes on only the columns that its user chose. */
void flow_schema_forget_unread(FlowSchema *schema);
/* Why the column of that name was not read, or NULL. */
const char *flow_schema_find_unread(const FlowSchema *schema, const char *name);
/* For what takes every column: fails if one was not read. */
gboolean flow_schema_check_all_read(const FlowSchema *schema, GError **error);

/* The fields as `id:string, 'Fare (USD)':f64`, as in caps and the `types` property. A quote in a name is doubled. */
char *flow_schema_to_string(const FlowSchema *schema);
/* Reads that form; a name needs quotes only for a comma, colon, quote or outer space. Repeated names are an error. */
FlowSchema *flow_schema_from_string(const char *text, GError **error);
/* The unread columns as `name:'reason', name:'reason'`, and back. */
char *flow_schema_unread_to_string(const FlowSchema *schema);
gboolean flow_schema_unread_from_string(FlowSchema *schema, const char *text, GError **error);

G_END_DECLS
