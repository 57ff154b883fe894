/* Gives the input to each small reader of a user's text: of schemas, single values, matrices and mixture models. */
#include "common/formats/matrix.h"
#include "common/types/text.h"
#include "kernels/operators/mixture/model-file.h"
#include "tests/fuzz/targets.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_schema(const char *text) {
  GError *error = NULL;
  g_autoptr(FlowSchema) schema = flow_schema_from_string(text, &error);
  if (!flow_fuzz_check_outcome(schema != NULL, &error) || !schema)
    return;
  g_autofree char *written = flow_schema_to_string(schema);
  g_autoptr(FlowSchema) again = flow_schema_from_string(written, NULL);
  g_assert_true(again && flow_schema_equal(schema, again));
}

static void read_value(FlowType type, const char *text, gsize length) {
  FlowScalar value = {0};
  if (!flow_text_parse(type, text, length, &value))
    return;
  char written[FLOW_TEXT_CAPACITY];
  FlowScalar again = {0};
  g_assert_true(flow_text_parse(type, written, flow_text_format(type, value, written), &again));
  g_assert_true(again.u == value.u || (type == FLOW_TYPE_F32 && isnan(value.f32) && isnan(again.f32)) ||
                (type == FLOW_TYPE_F64 && isnan(value.f64) && isnan(again.f64)));
}

/* Frees it. */
static void check_matrix(FlowMatrix *matrix, GError **error) {
  flow_fuzz_check_outcome(matrix != NULL, error);
  g_assert_true(!matrix || (matrix->width > 0 && matrix->height > 0));
  for (gint64 i = 0; matrix && i < matrix->width * matrix->height; i++)
    g_assert_true(isfinite(matrix->values[i]));
  g_free(matrix);
}

static void read_files(const guint8 *data, gsize size) {
  int descriptor = memfd_create("fuzz", MFD_CLOEXEC);
  g_assert_cmpint(write(descriptor, data, size), ==, size);
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
  GError *error = NULL;
  check_matrix(flow_matrix_load(path, &error), &error);
  g_autoptr(FlowMixtureModel) model = flow_mixture_model_load(path, &error);
  flow_fuzz_check_outcome(model != NULL, &error);
  close(descriptor);
}

void flow_fuzz_settings(G_GNUC_UNUSED const char *name, const guint8 *data, gsize size) {
  g_autofree char *text = g_strdup_printf("%.*s", (int)size, (const char *)data);
  GError *error = NULL;
  read_schema(text);
  for (FlowType type = 0; type < FLOW_TYPE_STRING; type++)
    read_value(type, (const char *)data, size);
  gint64 count = 0;
  g_assert_true(!flow_text_parse_count(text, &count) || count >= 0);
  check_matrix(flow_matrix_parse(text, "kernel", &error), &error);
  read_files(data, size);
}
