/* The names and types of a stream's columns. A schema is filled in once, then shared and never changed. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

typedef struct {
  char *name; /* UTF-8 */
  FlowType type;
} FlowField;

/* Starts the name of a column that an operator has added for itself, which no message offers. */
#define FLOW_HIDDEN "\x7f"

typedef struct {
  guint n_fields;
  FlowField *fields;
  gint width, height; /* of framed data, else 0 */
  gint sample_rate;   /* of audio, else 0 */
  /* Of rows that were video or audio: its caps without the size or the rate, as an interned string; else NULL. */
  const char *media;
} FlowSchema;

/* For an error about a stream that is not framed. */
#define FLOW_FRAMING_ADVICE "Put flowframe before this element, and after any filter, which removes the framing."

FlowSchema *flow_schema_new(void);
/* With no fields, and the framing, sample rate and media of `model`. */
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

/* Does not check for a repeated name: whoever takes names from a user does. */
void flow_schema_append(FlowSchema *schema, const char *name, FlowType type);
/* The index of the first field of that name, or -1. */
gint flow_schema_find(const FlowSchema *schema, const char *name);
gboolean flow_schema_equal(const FlowSchema *a, const FlowSchema *b);

/* The fields as `id:string, 'Fare (USD)':f64`, as in caps and the `types` property. A quote in a name is doubled. */
char *flow_schema_to_string(const FlowSchema *schema);
/* Reads that form; a name needs quotes only for a comma, colon, quote or outer space. Repeated names are an error. */
FlowSchema *flow_schema_from_string(const char *text, GError **error);

G_END_DECLS
