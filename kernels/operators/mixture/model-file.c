#include "kernels/operators/mixture/model-file.h"

#include "common/formats/destination.h"
#include "common/types/error.h"
#include "common/types/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#define HEAD "mixture"
/* Without a last line to look for, a file that was cut inside its last number would load. */
#define END "end"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { VERSION = 1, MOST_BYTES = 256 << 20 };

/* How far weights may be from adding up to 1, and a matrix from symmetry. Other programs may write f32s. */
static const double slack = 1e-6;

static char *name_group(int component) {
  return g_strdup_printf("component %d", component);
}

static char *name_row(int row) {
  return g_strdup_printf("covariance-%d", row);
}

/* Reading. Its errors are the ends of sentences. */

static GStrv read_list(GKeyFile *file, const char *group, const char *key, GError **error) {
  if (!g_key_file_has_key(file, group, key, NULL)) {
    flow_fail(error, FLOW_ERROR_DATA, "[%s] has no %s.", group, key);
    return NULL;
  }
  gsize count = 0;
  g_autoptr(GError) failure = NULL;
  g_auto(GStrv) items = g_key_file_get_string_list(file, group, key, &count, &failure);
  if (failure) {
    flow_fail(error, FLOW_ERROR_DATA, "%s of [%s] cannot be read: %s", key, group, failure->message);
    return NULL;
  }
  /* Spaces after the last semicolon. */
  if (count > 1 && items[count - 1][strspn(items[count - 1], " \t")] == '\0')
    g_clear_pointer(&items[count - 1], g_free);
  return g_steal_pointer(&items);
}

static GStrv read_words(GKeyFile *file, const char *group, const char *key, guint count, GError **error) {
  g_auto(GStrv) words = read_list(file, group, key, error);
  if (!words)
    return NULL;
  if (g_strv_length(words) != count) {
    flow_fail(error, FLOW_ERROR_DATA, "%s of [%s] must have %u %s, but has %u.", key, group, count,
              count == 1 ? "value" : "values with semicolons between them", g_strv_length(words));
    return NULL;
  }
  for (guint i = 0; i < count; i++)
    g_strstrip(words[i]);
  return g_steal_pointer(&words);
}

static gboolean read_numbers(GKeyFile *file, const char *group, const char *key, int count, double *numbers,
                             GError **error) {
  g_auto(GStrv) words = read_words(file, group, key, (guint)count, error);
  for (int i = 0; words && i < count; i++) {
    FlowScalar number = {0};
    if (!flow_text_parse(FLOW_TYPE_F64, words[i], strlen(words[i]), &number) || !isfinite(number.f64))
      return flow_fail(error, FLOW_ERROR_DATA, "%s of [%s] has '%.40s', which is not a finite number such as -1.5e3.",
                       key, group, words[i]);
    numbers[i] = number.f64;
  }
  return words != NULL;
}

static gboolean read_count(GKeyFile *file, const char *key, gint64 least, gint64 most, gint64 *count, GError **error) {
  g_auto(GStrv) words = read_words(file, HEAD, key, 1, error);
  return words &&
         ((flow_text_parse_count(words[0], count) && *count >= least && *count <= most) ||
          flow_fail(error, FLOW_ERROR_DATA,
                    "%s is '%.40s', but must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT ".", key,
                    words[0], least, most));
}

static gboolean check_version(GKeyFile *file, GError **error) {
  if (!g_key_file_has_group(file, HEAD))
    return flow_fail(error, FLOW_ERROR_DATA,
                     "it has no line [" HEAD "]. It is not a model of flowgmm, or its lines do not end in LF or CRLF.");
  gint64 version = 0;
  if (!read_count(file, "version", 1, G_MAXINT32, &version, error))
    return FALSE;
  if (version > VERSION)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "it has version %" G_GINT64_FORMAT ", and this release reads none above %d. Use a newer one.",
                     version, VERSION);
  gsize count = 0;
  g_auto(GStrv) groups = g_key_file_get_groups(file, &count);
  return g_str_equal(groups[count - 1], END) ||
         flow_fail(error, FLOW_ERROR_DATA, "it does not finish with the line [" END "], and may have been cut short.");
}

static gboolean check_names(GStrv names, GError **error) {
  guint count = g_strv_length(names);
  if (count < 1 || count > FLOW_MIXTURE_MOST_COLUMNS)
    return flow_fail(error, FLOW_ERROR_DATA, "it has %u columns, but must have from 1 to %d.", count,
                     FLOW_MIXTURE_MOST_COLUMNS);
  for (guint i = 0; i < count; i++)
    if (g_strv_contains((const char *const *)names + i + 1, names[i]))
      return flow_fail(error, FLOW_ERROR_DATA, "it has two columns named '%s'.", names[i]);
  return TRUE;
}

static FlowMixtureModel *read_head(GKeyFile *file, GError **error) {
  g_auto(GStrv) kind = read_words(file, HEAD, "covariance", 1, error);
  if (kind && !g_str_equal(kind[0], "full") && !g_str_equal(kind[0], "diag")) {
    flow_fail(error, FLOW_ERROR_DATA, "covariance is '%.40s', but must be full or diag.", kind[0]);
    return NULL;
  }
  g_auto(GStrv) names = kind ? read_list(file, HEAD, "columns", error) : NULL;
  gint64 components = 0;
  gint64 rows = 0;
  if (!names || !check_names(names, error) ||
      !read_count(file, "components", 1, FLOW_MIXTURE_MOST_COMPONENTS, &components, error) ||
      !read_count(file, "rows", 0, G_MAXINT64 / 2, &rows, error))
    return NULL;
  gsize groups = 0;
  g_strfreev(g_key_file_get_groups(file, &groups));
  if ((gint64)groups != components + 2) {
    flow_fail(error, FLOW_ERROR_DATA,
              "components is %" G_GINT64_FORMAT ", but it has sections for %" G_GSIZE_FORMAT ".", components,
              groups - 2);
    return NULL;
  }
  FlowMixtureShape shape = {(int)g_strv_length(names), (int)components, .is_full = g_str_equal(kind[0], "full")};
  FlowMixtureModel *model = flow_mixture_model_new(shape, names);
  model->rows = rows;
  return model;
}

static gboolean read_matrix(GKeyFile *file, const char *group, FlowMixtureModel *model, int component, GError **error) {
  int columns = model->shape.columns;
  double matrix[FLOW_MIXTURE_MOST_COLUMNS][FLOW_MIXTURE_MOST_COLUMNS] = {0};
  for (int i = 0; i < columns; i++) {
    g_autofree char *key = name_row(i);
    if (!read_numbers(file, group, key, columns, matrix[i], error))
      return FALSE;
    for (int j = 0; j <= i; j++) {
      if (fabs(matrix[i][j] - matrix[j][i]) > slack * sqrt(fabs(matrix[i][i])) * sqrt(fabs(matrix[j][j])))
        return flow_fail(error, FLOW_ERROR_DATA, "the covariance of [%s] is not symmetric in '%s' and '%s'.", group,
                         model->names[j], model->names[i]);
      *flow_mixture_covariance(model, component, i, j) = matrix[i][j];
    }
  }
  return TRUE;
}

static gboolean read_component(GKeyFile *file, FlowMixtureModel *model, int component, GError **error) {
  g_autofree char *group = name_group(component);
  int columns = model->shape.columns;
  if (!g_key_file_has_group(file, group))
    return flow_fail(error, FLOW_ERROR_DATA, "it has no line [%s].", group);
  if (!read_numbers(file, group, "weight", 1, flow_mixture_weight(model, component), error) ||
      !read_numbers(file, group, "mean", columns, flow_mixture_mean(model, component), error))
    return FALSE;
  if (*flow_mixture_weight(model, component) < 0)
    return flow_fail(error, FLOW_ERROR_DATA, "the weight of [%s] is negative.", group);
  if (model->shape.is_full)
    return read_matrix(file, group, model, component, error);
  return read_numbers(file, group, "variance", columns, flow_mixture_covariance(model, component, 0, 0), error);
}

static gboolean check_model(const FlowMixtureModel *model, GError **error) {
  double total = 0;
  for (int component = 0; component < model->shape.components; component++)
    total += *flow_mixture_weight(model, component);
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  if (fabs(total - 1) > slack)
    return flow_fail(error, FLOW_ERROR_DATA, "its weights add up to %s, not 1.",
                     g_ascii_formatd(text, sizeof text, "%.9g", total));
  int worst = 0;
  g_autoptr(FlowStorage) state = flow_mixture_model_lay_out(model, model->shape, &worst, error);
  return state &&
         (((FlowMixtureReport *)state->data)->health == FLOW_MIXTURE_SOUND ||
          flow_fail(error, FLOW_ERROR_DATA, "the covariance of [component %d] is not positive definite.", worst));
}

static FlowMixtureModel *read_model(const char *text, gsize length, GError **error) {
  if (!g_utf8_validate_len(text, length, NULL)) {
    flow_fail(error, FLOW_ERROR_DATA, "it is not text in UTF-8.");
    return NULL;
  }
  gsize start = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
  g_autoptr(GKeyFile) file = g_key_file_new();
  g_autoptr(GError) failure = NULL;
  if (!g_key_file_load_from_data(file, text + start, length - start, G_KEY_FILE_NONE, &failure)) {
    flow_fail(error, FLOW_ERROR_DATA, "it is damaged, or not a model of flowgmm. %.200s.", failure->message);
    return NULL;
  }
  g_autoptr(FlowMixtureModel) model = check_version(file, error) ? read_head(file, error) : NULL;
  for (int component = 0; model && component < model->shape.components; component++)
    if (!read_component(file, model, component, error))
      return NULL;
  return model && check_model(model, error) ? g_steal_pointer(&model) : NULL;
}

static gboolean read_file(const char *location, char **text, gsize *length, GError **error) {
  GStatBuf status;
  if (g_stat(location, &status) != 0)
    return flow_fail(error, errno == ENOENT ? FLOW_ERROR_NOT_FOUND : FLOW_ERROR_READ, "%s.", g_strerror(errno));
  if (!S_ISREG(status.st_mode))
    return flow_fail(error, FLOW_ERROR_READ, "it is not a regular file.");
  if (status.st_size > MOST_BYTES)
    return flow_fail(error, FLOW_ERROR_DATA, "it is larger than any model.");
  g_autoptr(GError) failure = NULL;
  return g_file_get_contents(location, text, length, &failure) ||
         flow_fail(error, FLOW_ERROR_READ, "%s.", failure->message);
}

FlowMixtureModel *flow_mixture_model_load(const char *location, GError **error) {
  g_autofree char *text = NULL;
  gsize length = 0;
  FlowMixtureModel *model = read_file(location, &text, &length, error) ? read_model(text, length, error) : NULL;
  if (!model)
    g_prefix_error(error, "The model '%s' cannot be loaded: ", location);
  return model;
}

/* Writing */

static void write_numbers(GKeyFile *file, const char *group, const char *key, const double *numbers, int count) {
  g_autoptr(GString) value = g_string_new(NULL);
  for (int i = 0; i < count; i++) {
    char text[FLOW_TEXT_CAPACITY];
    g_string_append(value, i > 0 ? "; " : "");
    g_string_append_len(value, text, (gssize)flow_text_format(FLOW_TYPE_F64, (FlowScalar){.f64 = numbers[i]}, text));
  }
  g_key_file_set_value(file, group, key, value->str);
}

static void write_component(GKeyFile *file, const FlowMixtureModel *model, int component) {
  g_autofree char *group = name_group(component);
  int columns = model->shape.columns;
  write_numbers(file, group, "weight", flow_mixture_weight(model, component), 1);
  write_numbers(file, group, "mean", flow_mixture_mean(model, component), columns);
  if (!model->shape.is_full)
    write_numbers(file, group, "variance", flow_mixture_covariance(model, component, 0, 0), columns);
  for (int i = 0; model->shape.is_full && i < columns; i++) {
    double row[FLOW_MIXTURE_MOST_COLUMNS];
    for (int j = 0; j < columns; j++)
      row[j] = *flow_mixture_covariance(model, component, MAX(i, j), MIN(i, j));
    g_autofree char *key = name_row(i);
    write_numbers(file, group, key, row, columns);
  }
}

static char *write_model(const FlowMixtureModel *model) {
  g_autoptr(GKeyFile) file = g_key_file_new();
  g_key_file_set_integer(file, HEAD, "version", VERSION);
  g_key_file_set_string_list(file, HEAD, "columns", (const char *const *)model->names, (gsize)model->shape.columns);
  g_key_file_set_string(file, HEAD, "covariance", model->shape.is_full ? "full" : "diag");
  g_key_file_set_integer(file, HEAD, "components", model->shape.components);
  g_key_file_set_int64(file, HEAD, "rows", model->rows);
  for (int component = 0; component < model->shape.components; component++)
    write_component(file, model, component);
  g_autofree char *groups = g_key_file_to_data(file, NULL, NULL);
  return g_strconcat("# A Gaussian mixture, for flowgmm of gst-dataflow.\n", groups, "\n[" END "]\n", NULL);
}

/* With no text, it only finds out whether the file could be replaced. */
static gboolean save(const char *text, const char *location, GError **error) {
  g_autoptr(FlowDestination) destination = flow_destination_open(location, NULL, NULL, error);
  if (destination && (!text || (flow_destination_write(destination, text, strlen(text), error) &&
                                flow_destination_commit(destination, error))))
    return TRUE;
  g_prefix_error(error, "The model cannot be saved. ");
  return FALSE;
}

gboolean flow_mixture_check_destination(const char *location, GError **error) {
  return save(NULL, location, error);
}

gboolean flow_mixture_model_save(const FlowMixtureModel *model, const char *location, GError **error) {
  g_autofree char *text = write_model(model);
  return save(text, location, error);
}
