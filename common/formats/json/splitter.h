/* Checks one JSON object with simdjson, and lists its members. Numbers stay text, so that none is rounded before its
 * column's type is known. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define FLOW_JSON_MOST_DEPTH 128
/* Of a key with those of the objects around it, and dots between. */
#define FLOW_JSON_MOST_NAME_BYTES 1024

typedef enum {
  FLOW_JSON_NULL,
  FLOW_JSON_BOOL,
  FLOW_JSON_INTEGER,
  FLOW_JSON_FLOAT, /* also NaN, Infinity and -Infinity */
  FLOW_JSON_STRING,
  FLOW_JSON_ARRAY,
  FLOW_JSON_OBJECT,
} FlowJsonKind;

typedef struct {
  const char *key;   /* unescaped */
  const char *place; /* of the value, in the object's text */
  const char *text;  /* a string's content, unescaped; any other value as it is written */
  guint32 key_length, length;
  guint32 depth;   /* how many objects it is in, besides the outermost */
  guint32 n_inner; /* of an object: how many of the next members are inside it */
  FlowJsonKind kind;
} FlowJsonMember;

typedef struct {
  const FlowJsonMember *members; /* in the order of the text, without those in arrays */
  gsize n_members;
  const char *fault, *fault_place; /* why it is no object, as the end of a sentence, and about where; or NULL */
} FlowJsonObject;

typedef struct FlowJsonSplitter FlowJsonSplitter;

FlowJsonSplitter *flow_json_splitter_new(void);
void flow_json_splitter_free(FlowJsonSplitter *splitter);

/* The result is good until the next call. 64 bytes after the text must be readable, and unless its braces are known to
 * balance, the first of them must be a line end. */
FlowJsonObject flow_json_split(FlowJsonSplitter *splitter, const char *text, gsize length);
/* Copies valid JSON without the spaces between its parts, and returns the new length. It may write to 64 bytes more
 * than `length`. */
gsize flow_json_minify(const char *text, gsize length, char *target);

static inline gboolean flow_json_is_space(char byte) {
  return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

G_END_DECLS
