#include "kernels/operators/mixture/features.h"

#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/frames/frame.h"

static gboolean is_position(const FlowSchema *input, const char *name) {
  return input->width > 0 && g_strv_contains(flow_frame_positions, name);
}

static GStrv list_numbers(const FlowSchema *input) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  for (guint i = 0; i < input->n_fields; i++)
    if (flow_type_is_number(input->fields[i].type) && !is_position(input, input->fields[i].name))
      g_strv_builder_add(names, input->fields[i].name);
  return g_strv_builder_end(names);
}

static GStrv define_items(FlowProjection *projection, const GPtrArray *items, GError **error) {
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (!g_hash_table_add(taken, item->name)) {
      flow_syntax_fail(item->expression, error, "columns has '%s' twice.", item->name);
      return NULL;
    }
    if (!flow_projection_define(projection, item->name, item->expression, error))
      return NULL;
    g_strv_builder_add(names, item->name);
  }
  return g_strv_builder_end(names);
}

static gboolean check_against_model(GStrv names, const FlowMixtureModel *model, GError **error) {
  gboolean are_same = g_strv_length(names) == (guint)model->shape.columns;
  for (int i = 0; are_same && i < model->shape.columns; i++)
    are_same = g_strv_contains((const char *const *)names, model->names[i]);
  g_autofree char *given = g_strjoinv("', '", names);
  g_autofree char *wanted = g_strjoinv("', '", model->names);
  return are_same || flow_fail(error, FLOW_ERROR_SETTING,
                               "columns has '%s', but the loaded model is of '%s'. To use a column under another name, "
                               "write \"name = column\".",
                               given, wanted);
}

static gboolean find_value(FlowProgram *program, const char *name, FlowValue *value, GError **error) {
  const FlowValue *defined = flow_program_definition(program, name);
  gint column = flow_schema_find(program->input, name);
  if (!defined && column < 0) {
    g_autofree char *fields = flow_schema_to_string(program->input);
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The loaded model has a column '%s', but the input has only %s. Say in columns how to compute the "
                     "model's, as when it was fitted.",
                     name, fields);
  }
  *value = defined ? *defined : flow_program_column(program, (guint)column);
  return flow_type_is_number(value->type) ||
         flow_fail(error, FLOW_ERROR_SETTING, "A mixture's columns must be numbers, but '%s' has type %s.", name,
                   flow_type_name(value->type));
}

static gboolean add_points(FlowFeatures *features, GError **error) {
  guint count = g_strv_length(features->names);
  if (count == 0)
    return flow_fail(error, FLOW_ERROR_SETTING, "The input has no column of numbers. Set columns to some expressions.");
  if (count > FLOW_MIXTURE_MOST_COLUMNS)
    return flow_fail(error, FLOW_ERROR_MEMORY, "A mixture can have at most %d columns, not %u. Name fewer in columns.",
                     FLOW_MIXTURE_MOST_COLUMNS, count);
  FlowProgram *program = flow_projection_program(features->projection);
  FlowValue values[FLOW_MIXTURE_MOST_COLUMNS] = {0};
  for (guint i = 0; i < count; i++) {
    if (!find_value(program, features->names[i], &values[i], error))
      return FALSE;
    features->is_f64 |= values[i].type != FLOW_TYPE_F32 && flow_type_size(values[i].type) > 2;
  }
  FlowType type = features->is_f64 ? FLOW_TYPE_F64 : FLOW_TYPE_F32;
  FlowRef missing = flow_build_cast(program->builder, type, flow_build_f64(program->builder, NAN));
  for (guint i = 0; i < count; i++) {
    FlowTerm term = flow_value_cast(program, values[i], type).term;
    flow_projection_add_node(features->projection, flow_build_if(program->builder, term.valid, term.value, missing));
  }
  flow_projection_seal(features->projection);
  return TRUE;
}

gboolean flow_features_init(FlowFeatures *features, FlowSchema *input, const char *columns, gboolean needs_f64,
                            const FlowMixtureModel *model, FlowParameters *parameters, GError **error) {
  *features = (FlowFeatures){.projection = flow_projection_new(input, parameters), .is_f64 = needs_f64};
  g_autoptr(GPtrArray) items = flow_parse_optional_items(columns, error);
  g_auto(GStrv) names = items ? define_items(features->projection, items, error) : NULL;
  if (!names || (model && items->len > 0 && !check_against_model(names, model, error)))
    return FALSE;
  features->names = model ? g_strdupv(model->names) : items->len > 0 ? g_steal_pointer(&names) : list_numbers(input);
  return add_points(features, error);
}

void flow_features_clear(FlowFeatures *features) {
  g_clear_pointer(&features->names, g_strfreev);
  g_clear_pointer(&features->projection, flow_projection_free);
}
