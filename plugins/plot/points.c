#include "plugins/plot/points.h"

#include <math.h>
#include <string.h>

#include "common/formats/cells.h"
#include "common/types/error.h"

FlowPlotPoints *flow_plot_points_new(FlowSchema *schema) {
  FlowPlotPoints *points = g_new(FlowPlotPoints, 1);
  *points = (FlowPlotPoints){flow_schema_ref(schema), .categories = flow_dictionary_new()};
  return points;
}

void flow_plot_points_free(FlowPlotPoints *points) {
  for (guint i = 0; i < points->schema->n_fields; i++)
    g_free(points->columns[i]);
  flow_dictionary_unref(points->categories);
  flow_schema_unref(points->schema);
  g_free(points);
}

static FlowType family_of(FlowType type) {
  return type == FLOW_TYPE_STRING || type == FLOW_TYPE_TIMESTAMP ? type : FLOW_TYPE_F64;
}

gboolean flow_plot_points_suit_schema(const FlowPlotPoints *points, const FlowSchema *schema) {
  if (schema->n_fields != points->schema->n_fields)
    return FALSE;
  for (guint i = 0; i < schema->n_fields; i++) {
    const FlowField *before = &points->schema->fields[i];
    const FlowField *after = &schema->fields[i];
    if (!g_str_equal(before->name, after->name) || family_of(before->type) != family_of(after->type))
      return FALSE;
  }
  return TRUE;
}

gboolean flow_plot_points_adopt_schema(FlowPlotPoints *points, FlowSchema *schema) {
  if (!flow_plot_points_suit_schema(points, schema))
    return FALSE;
  flow_schema_unref(points->schema);
  points->schema = flow_schema_ref(schema);
  return TRUE;
}

static gboolean reserve(FlowPlotPoints *points, gint64 rows, GError **error) {
  if (rows <= points->capacity)
    return TRUE;
  gint64 capacity = MAX(rows, points->capacity + points->capacity / 2);
  for (guint i = 0; i < points->schema->n_fields; i++) {
    double *larger = g_try_renew(double, points->columns[i], (gsize)capacity);
    if (!larger)
      return flow_fail(error, FLOW_ERROR_MEMORY, "There is no memory for a chart of %" G_GINT64_FORMAT " rows.", rows);
    points->columns[i] = larger;
  }
  points->capacity = capacity;
  return TRUE;
}

static double read_value(FlowPlotPoints *points, const FlowColumn *column, FlowType type, gint64 row) {
  if (!flow_column_is_valid(column, row))
    return NAN;
  FlowScalar value = flow_scalar_load(type, flow_column_address(column, row));
  switch (type) {
  case FLOW_TYPE_F32: return isfinite(value.f32) ? value.f32 : NAN;
  case FLOW_TYPE_F64: return isfinite(value.f64) ? value.f64 : NAN;
  case FLOW_TYPE_U64: return (double)value.u;
  case FLOW_TYPE_STRING: return flow_dictionary_add_from(points->categories, column->dictionary, (guint32)value.u);
  default: return (double)value.i;
  }
}

gboolean flow_plot_points_append(FlowPlotPoints *points, const FlowBatch *batch, GError **error) {
  if (!reserve(points, points->rows + batch->view.rows, error))
    return FALSE;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  for (guint i = 0; i < batch->schema->n_fields; i++)
    for (gint64 row = 0; row < batch->view.rows; row++)
      points->columns[i][points->rows + row] = read_value(points, &columns[i], batch->schema->fields[i].type, row);
  points->rows += batch->view.rows;
  return TRUE;
}

/* Those that stay keep their order, so that they do not change places from one frame to the next. */
static void drop_unused_categories(FlowPlotPoints *points) {
  g_autoptr(FlowDictionary) before = points->categories;
  points->categories = flow_dictionary_new();
  double *x = points->columns[0];
  guint32 size = flow_dictionary_size(before);
  g_autofree guint32 *codes = g_new0(guint32, size + 1);
  for (gint64 row = 0; row < points->rows; row++)
    if (!isnan(x[row]))
      codes[(guint32)x[row]] = TRUE;
  for (guint32 code = 0; code < size; code++)
    if (codes[code])
      codes[code] = flow_dictionary_add_from(points->categories, before, code);
  for (gint64 row = 0; row < points->rows; row++)
    if (!isnan(x[row]))
      x[row] = codes[(guint32)x[row]];
}

void flow_plot_points_keep_last(FlowPlotPoints *points, gint64 rows) {
  if (points->rows <= rows)
    return;
  for (guint i = 0; i < points->schema->n_fields; i++)
    memmove(points->columns[i], points->columns[i] + points->rows - rows, (gsize)rows * sizeof(double));
  points->rows = rows;
  if (points->schema->fields[0].type == FLOW_TYPE_STRING)
    drop_unused_categories(points);
}
