#include "common/formats/matrix.h"

#include "common/types/error.h"
#include "common/types/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FILE_BYTES = 32 * FLOW_MATRIX_MOST_VALUES, MOST_QUOTED_BYTES = 40 };

#define SPACES " \t"
#define HOW_TO_WRITE "Write numbers with decimal points, and separate them by commas or by spaces."

typedef struct {
  const char *subject;
  GArray *values;
  gint64 width, height;
  guint line; /* counting blank ones, from 1 */
  GError **error;
} Reader;

FlowMatrix *flow_matrix_new(gint64 width, gint64 height) {
  FlowMatrix *matrix = g_malloc0(sizeof *matrix + (gsize)(width * height) * sizeof(double));
  matrix->width = width;
  matrix->height = height;
  return matrix;
}

static gboolean read_number(Reader *reader, const char *text, gsize length) {
  FlowScalar number = {0};
  if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
    text++;
    length -= 2;
  }
  if (length == 0)
    return flow_fail(reader->error, FLOW_ERROR_SETTING, "%s lacks a number beside a comma in line %u.", reader->subject,
                     reader->line);
  if (!flow_text_parse(FLOW_TYPE_F64, text, length, &number) || !isfinite(number.f64)) {
    g_autofree char *start = g_utf8_make_valid(text, (gssize)MIN(length, MOST_QUOTED_BYTES));
    return flow_fail(reader->error, FLOW_ERROR_SETTING,
                     "%s has '%s' in line %u, which is not a finite number. " HOW_TO_WRITE, reader->subject, start,
                     reader->line);
  }
  g_array_append_val(reader->values, number.f64);
  return reader->values->len <= FLOW_MATRIX_MOST_VALUES ||
         flow_fail(reader->error, FLOW_ERROR_MEMORY, "%s has more than %d numbers.", reader->subject,
                   FLOW_MATRIX_MOST_VALUES);
}

/* Commas in some places and only spaces in others are what decimal commas look like. */
static gboolean read_line(Reader *reader, const char *text) {
  guint before = reader->values->len;
  gboolean has_commas = strchr(text, ',') != NULL;
  text += strspn(text, SPACES);
  for (gboolean has_more = *text != '\0'; has_more;) {
    gsize length = strcspn(text, "," SPACES);
    if (!read_number(reader, text, length))
      return FALSE;
    text += length + strspn(text + length, SPACES);
    has_more = *text != '\0';
    if (has_more && has_commas && *text++ != ',')
      return flow_fail(reader->error, FLOW_ERROR_SETTING,
                       "%s separates the numbers of line %u in two ways. " HOW_TO_WRITE, reader->subject, reader->line);
    text += strspn(text, SPACES);
  }
  gint64 width = reader->values->len - before;
  if (width > 0 && reader->height++ == 0)
    reader->width = width;
  return width == 0 || width == reader->width ||
         flow_fail(reader->error, FLOW_ERROR_SETTING,
                   "%s has %" G_GINT64_FORMAT " number%s in line %u, but %" G_GINT64_FORMAT " in the lines before.",
                   reader->subject, width, width == 1 ? "" : "s", reader->line, reader->width);
}

/* A comment needs its space, so that a spreadsheet's #N/A is not taken for one. */
static void drop_comment(char *line) {
  char *mark = strchr(line, '#');
  if (mark && (mark[1] == ' ' || mark[1] == '\0'))
    *mark = '\0';
}

/* Overwrites the text. */
static FlowMatrix *read_lines(char *text, const char *ends, const char *subject, GError **error) {
  g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));
  Reader reader = {subject, values, .error = error};
  for (char *next = text; next; text = next) {
    char *end = text + strcspn(text, ends);
    next = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    drop_comment(text);
    reader.line++;
    if (!read_line(&reader, text))
      return NULL;
  }
  if (reader.height == 0) {
    flow_fail(error, FLOW_ERROR_SETTING, "%s has no numbers.", subject);
    return NULL;
  }
  FlowMatrix *matrix = flow_matrix_new(reader.width, reader.height);
  memcpy(matrix->values, values->data, values->len * sizeof(double));
  return matrix;
}

FlowMatrix *flow_matrix_parse(const char *text, const char *subject, GError **error) {
  g_autofree char *copy = g_strdup(text);
  return read_lines(copy, ";\r\n", subject, error);
}

/* Stops soon after the limit, since a device or a pipe may never end. */
static gboolean read_file(const char *path, const char *subject, GString *content, GError **error) {
  FILE *file = fopen(path, "rbe");
  char block[1 << 14];
  for (gsize length = sizeof block; file && length == sizeof block && content->len <= MOST_FILE_BYTES;) {
    length = fread(block, 1, sizeof block, file);
    g_string_append_len(content, block, (gssize)length);
  }
  int failure = !file || ferror(file) ? errno : 0;
  if (file)
    (void)fclose(file);
  if (failure)
    return flow_fail(error, failure == ENOENT ? FLOW_ERROR_NOT_FOUND : FLOW_ERROR_READ, "%s cannot be read: %s.",
                     subject, g_strerror(failure));
  return content->len <= MOST_FILE_BYTES ||
         flow_fail(error, FLOW_ERROR_MEMORY, "%s is longer than %d MiB.", subject, MOST_FILE_BYTES >> 20);
}

/* With no mark of its encoding. NULL if it is not text. */
static char *decode(const GString *content) {
  if (g_str_has_prefix(content->str, "\xff\xfe") || g_str_has_prefix(content->str, "\xfe\xff")) {
    gsize length = 0;
    g_autofree char *text = g_convert(content->str, (gssize)content->len, "UTF-8", "UTF-16", NULL, &length, NULL);
    return text && strlen(text) == length ? g_steal_pointer(&text) : NULL;
  }
  return strlen(content->str) == content->len
             ? g_strdup(content->str + (g_str_has_prefix(content->str, "\xef\xbb\xbf") ? 3 : 0))
             : NULL;
}

FlowMatrix *flow_matrix_load(const char *path, GError **error) {
  g_autofree char *name = g_filename_display_name(path);
  g_autofree char *subject = g_strdup_printf("The file '%s'", name);
  g_autoptr(GString) content = g_string_new(NULL);
  if (!read_file(path, subject, content, error))
    return NULL;
  g_autofree char *text = decode(content);
  if (!text)
    flow_fail(error, FLOW_ERROR_SETTING, "%s is not text. " HOW_TO_WRITE, subject);
  return text ? read_lines(text, "\r\n", subject, error) : NULL;
}
