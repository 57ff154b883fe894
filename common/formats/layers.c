#include "common/formats/layers.h"

#include "common/formats/gzip.h"
#include "common/types/error.h"

#include <string.h>

typedef struct {
  const guint8 *bytes;
  gsize size;
  gboolean is_all;
} Start;

static gboolean peek(FlowInput *input, Start *start, GError **error) {
  gssize size = flow_input_peek(input, &start->bytes, &start->is_all, error);
  start->size = (gsize)size;
  return size >= 0;
}

static FlowMatch match(const Start *start, const char *magic) {
  return flow_magic_match(magic, start->bytes, start->size, start->is_all);
}

gboolean flow_layers_check_options(const FlowFormatOptions *options, GError **error) {
  return flow_encoding_check(options->encoding, error);
}

static FlowRead add_unpacking(FlowLayers *layers, const FlowFormat *format, GError **error) {
  Start start;
  if (!peek(layers->packed, &start, error))
    return FLOW_READ_FAILED;
  /* Raw records may start with any bytes, so only their name can say that they are packed. */
  gboolean may_be_packed = !format || format->is_text || format->magic ||
                           (layers->packed->name && flow_location_is_gzip(layers->packed->name));
  FlowMatch is_packed = may_be_packed ? match(&start, FLOW_GZIP_MAGIC) : FLOW_MATCH_NO;
  if (is_packed == FLOW_MATCH_MAYBE)
    return FLOW_READ_HUNGRY;
  if (is_packed == FLOW_MATCH_YES)
    layers->gzip = flow_gzip_input_new(layers->packed);
  layers->plain = flow_input_new_peekable(layers->gzip ? layers->gzip : layers->packed);
  return FLOW_READ_BUSY;
}

/* Says what an input is, if it is well known and of no use here. */
static FlowRead refuse_foreign(const FlowInput *input, const Start *start, GError **error) {
  static const char *const kinds[][2] = {
      {"PK\x03\x04", "a zip archive, or a spreadsheet. Unpack it, or save it as CSV"},
      {"\xD0\xCF\x11\xE0", "a spreadsheet. Save it as CSV"},
      {"\x28\xB5\x2F\xFD", "compressed. Pipe it through `zstd -dc`"},
      {"\xFD\x37zXZ", "compressed. Pipe it through `xz -dc`"},
      {"BZh91AY", "compressed. Pipe it through `bzip2 -dc`"},
  };
  FlowRead result = FLOW_READ_BUSY;
  for (gsize i = 0; i < G_N_ELEMENTS(kinds) && result != FLOW_READ_FAILED; i++) {
    FlowMatch found = match(start, kinds[i][0]);
    if (found == FLOW_MATCH_YES)
      flow_fail(error, FLOW_ERROR_DATA, "%s is %s.", flow_input_subject(input), kinds[i][1]);
    if (found != FLOW_MATCH_NO)
      result = found == FLOW_MATCH_YES ? FLOW_READ_FAILED : FLOW_READ_HUNGRY;
  }
  return result;
}

/* For bytes that are taken to be text, or to be of a format with a magic. */
static FlowRead check_content(FlowLayers *layers, const FlowFormat **format, gboolean is_guess, GError **error) {
  Start start;
  if (!peek(layers->plain, &start, error))
    return FLOW_READ_FAILED;
  const FlowFormat *found = NULL;
  if (flow_format_find_by_content(start.bytes, start.size, start.is_all, &found) == FLOW_MATCH_MAYBE)
    return FLOW_READ_HUNGRY;
  if (!found)
    return refuse_foreign(layers->plain, &start, error);
  if (is_guess || !*format) {
    *format = found;
  } else if ((*format)->is_text) {
    flow_fail(error, FLOW_ERROR_DATA, "%s is %s, not %s. Read it with flowfilesrc, and format=%s.",
              flow_input_subject(layers->plain), found->title, (*format)->title, found->name);
    return FLOW_READ_FAILED;
  }
  return FLOW_READ_BUSY;
}

/* Text of no stated format is JSON if it opens an object, or a list of them. */
static FlowRead guess_text_format(FlowInput *text, const FlowFormat **format, GError **error) {
  Start start;
  if (!peek(text, &start, error))
    return FLOW_READ_FAILED;
  char opening[FLOW_PEEK_SIZE + 1] = {0};
  gsize length = 0;
  for (gsize i = 0; i < start.size; i++)
    if (!g_ascii_isspace(start.bytes[i]))
      opening[length++] = (char)start.bytes[i];
  Start dense = {(const guint8 *)opening, length, start.is_all};
  FlowMatch is_json = MAX(MAX(match(&dense, "{\""), match(&dense, "{}")), match(&dense, "[{"));
  if (is_json == FLOW_MATCH_MAYBE)
    return FLOW_READ_HUNGRY;
  *format = flow_format_find(is_json == FLOW_MATCH_YES ? "json" : "csv", error);
  return *format ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

FlowRead flow_layers_build(FlowLayers *layers, FlowInput *source, const FlowFormat **format, gboolean is_guess,
                           const FlowFormatOptions *options, GError **error) {
  if (!layers->packed)
    layers->packed = flow_input_new_peekable(source);
  FlowRead result = layers->plain ? FLOW_READ_BUSY : add_unpacking(layers, *format, error);
  gboolean is_raw = *format && !(*format)->is_text && !(*format)->magic;
  if (result == FLOW_READ_BUSY && !layers->decoder && !is_raw)
    result = check_content(layers, format, is_guess, error);
  if (result != FLOW_READ_BUSY)
    return result;
  if (*format && !(*format)->is_text) {
    layers->top = layers->plain;
    return FLOW_READ_BUSY;
  }
  if (!layers->decoder) {
    layers->decoder = flow_encoding_input_new(layers->plain, options);
    layers->text = flow_input_new_peekable(layers->decoder);
  }
  if (!*format)
    result = guess_text_format(layers->text, format, error);
  layers->top = result == FLOW_READ_BUSY ? layers->text : NULL;
  return result;
}

void flow_layers_allow_warnings(FlowLayers *layers, gboolean is_allowed) {
  if (layers->decoder && is_allowed)
    flow_encoding_input_allow_warning(layers->decoder);
}

gboolean flow_layers_find_recoding(FlowLayers *layers, gboolean *is_recoded, GError **error) {
  Start start;
  if (layers->text && !peek(layers->text, &start, error))
    return FALSE;
  *is_recoded = layers->text && (layers->gzip || flow_encoding_input_is_recoding(layers->decoder));
  return TRUE;
}

FlowTextFacts flow_layers_get_facts(const FlowLayers *layers) {
  return layers->decoder ? flow_encoding_input_get_facts(layers->decoder) : (FlowTextFacts){0};
}

void flow_layers_recall(FlowLayers *layers, FlowTextFacts facts) {
  if (layers->decoder)
    flow_encoding_input_recall(layers->decoder, facts);
}

void flow_layers_clear(FlowLayers *layers) {
  g_clear_pointer(&layers->text, flow_input_free);
  g_clear_pointer(&layers->decoder, flow_input_free);
  g_clear_pointer(&layers->plain, flow_input_free);
  g_clear_pointer(&layers->gzip, flow_input_free);
  g_clear_pointer(&layers->packed, flow_input_free);
  layers->top = NULL;
}
