/* A projection appends the kernel's inputs to the batch as further columns. Those that are not dense are stored,
 * in one pass, and the output is the batch's own columns with what the kernel wrote. */
#include "kernels/operators/custom.h"

#include "common/batch/store.h"
#include "common/batch/workspace.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/frames/layers.h"

#include <string.h>

/* A sweep's batch may be too long to store. */
#define MOST_ROWS FLOW_MOST_FRAMED_ROWS

typedef struct {
  FlowTransform base;
  const FlowCustomMethods *methods;
  FlowCustomKernel *kernel;
  FlowProjection *projection;
  FlowParameters *parameters;
  guint n_columns, n_inputs, n_outputs;
  guint *places; /* of each output among the columns */
} Custom;

/* Whether a root reads dense values, and if so where those of the view's first row are. */
static gboolean find_dense(const FlowView *view, guint root, FlowBinding *binding) {
  const FlowNode *node = flow_graph_root(view->graph, root);
  if (node->op != FLOW_OP_COLUMN || view->bindings[node->slot].stride != (gint64)flow_type_size(node->type))
    return FALSE;
  *binding = view->bindings[node->slot];
  binding->offset += view->start * binding->stride;
  return TRUE;
}

/* The bindings borrow from the view and the workspace. */
static void bind_inputs(const Custom *custom, FlowWorkspace *work, const FlowView *view, const FlowRef *roots,
                        FlowBinding *bindings) {
  FlowRef *wanted = flow_work_refs(work, custom->n_inputs);
  guint n_wanted = 0;
  for (guint i = 0; i < custom->n_inputs; i++) {
    guint root = FLOW_ROOT_VALUE(custom->n_columns + i);
    if (!find_dense(view, root, &bindings[i]))
      wanted[n_wanted++] = roots[root];
  }
  if (n_wanted == 0)
    return;
  const FlowArray *stored = flow_work_store(work, view->rows, wanted, n_wanted)->at;
  for (guint i = 0; i < custom->n_inputs; i++)
    if (!bindings[i].storage)
      bindings[i] = stored++->binding;
}

/* Takes the storage. A kernel may leave any byte in a bool, and graphs know only 0 and 1. */
static FlowRef read_output(FlowWorkspace *work, FlowType type, gint64 rows, FlowStorage *storage) {
  FlowArrays *arrays = flow_work_arrays(work, NULL, 1);
  arrays->rows = rows;
  arrays->at[0].type = type == FLOW_TYPE_BOOL ? FLOW_TYPE_U8 : flow_type_physical(type);
  flow_arrays_fill(arrays, 0, storage);
  FlowRef value = flow_work_column(work, arrays->at);
  if (type != FLOW_TYPE_BOOL)
    return value;
  return flow_build_with(work->builder, FLOW_OP_NOT_EQUAL, flow_build_cast(work->builder, FLOW_TYPE_I64, value), 0);
}

static FlowBatch *gather_result(const Custom *custom, FlowWorkspace *work, const FlowBatch *batch, const FlowRef *given,
                                const FlowBinding *outputs) {
  FlowSchema *schema = custom->base.schema;
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  memcpy(roots, given, FLOW_N_ROOTS(custom->n_columns) * sizeof *roots);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, schema->n_fields);
  for (guint i = 0; i < custom->n_columns; i++)
    dictionaries[i] = batch->dictionaries[i];
  FlowRef valid = flow_build_bool(work->builder, TRUE);
  for (guint i = 0; i < custom->n_inputs; i++)
    valid = flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, valid, given[FLOW_ROOT_VALID(custom->n_columns + i)]);
  for (guint i = 0; i < custom->n_outputs; i++) {
    guint place = custom->places[i];
    roots[FLOW_ROOT_VALUE(place)] = read_output(work, schema->fields[place].type, batch->view.rows, outputs[i].storage);
    roots[FLOW_ROOT_VALID(place)] = valid;
    dictionaries[place] = NULL;
  }
  return flow_work_batch(work, schema, batch->view.rows, roots, dictionaries);
}

static gboolean process(FlowTransform *transform, FlowBatch *input, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  const Custom *custom = (Custom *)transform;
  g_autoptr(FlowBatch) projected = flow_projection_apply(custom->projection, input, stream, error);
  g_autoptr(FlowBatch) batch = projected ? flow_batch_apply_predicate(projected, stream, error) : NULL;
  if (!batch || batch->view.rows == 0)
    return batch != NULL;

  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  guint n_pointers = custom->n_inputs + custom->n_outputs;
  guint n_parameters = flow_parameters_count(custom->parameters);
  g_autofree FlowBinding *bindings = g_new0(FlowBinding, n_pointers + n_parameters);
  bind_inputs(custom, work, &batch->view, roots, bindings);
  for (guint i = 0; i < n_parameters; i++)
    bindings[n_pointers + i].scalar = flow_parameters_value(custom->parameters, i)->value;
  if (!flow_workspace_check(work, error) ||
      !custom->methods->launch(stream, custom->kernel, batch->view.rows, bindings, error))
    return FALSE;
  g_ptr_array_add(output, gather_result(custom, work, batch, roots, bindings + custom->n_inputs));
  return TRUE;
}

/* If nothing downstream reads the outputs, this is the only chance to learn that the kernel faulted. */
static gboolean drain(G_GNUC_UNUSED FlowTransform *transform, FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                      GError **error) {
  return flow_stream_backend(stream)->wait(stream, error);
}

static void free_custom(FlowTransform *transform) {
  Custom *custom = (Custom *)transform;
  g_clear_pointer(&custom->kernel, custom->methods->kernel_free);
  flow_projection_free(custom->projection);
  flow_parameters_unref(custom->parameters);
  g_free(custom->places);
  g_free(custom);
}

/* Setting up */

gboolean flow_custom_check_function(const char *function, GError **error) {
  static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:<>,- ";
  return !function[strspn(function, allowed)] ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "function must be the name of a kernel, such as scale, my::scale or scale<float>, not '%s'.",
                   function);
}

FlowSchema *flow_custom_parse_outputs(const char *text, GError **error) {
  g_autoptr(FlowSchema) outputs = flow_schema_from_string(text, error);
  if (!outputs) {
    g_prefix_error(error, "In outputs: ");
    return NULL;
  }
  for (guint i = 0; i < outputs->n_fields; i++) {
    if (outputs->fields[i].type == FLOW_TYPE_STRING) {
      flow_fail(error, FLOW_ERROR_SETTING, "A kernel cannot write strings, and the output '%s' is one.",
                outputs->fields[i].name);
      return NULL;
    }
  }
  return g_steal_pointer(&outputs);
}

static void add_argument(GArray *arguments, FlowArgumentRole role, FlowType type, const char *name) {
  g_array_append_vals(arguments, &(FlowArgument){role, type, name}, 1);
}

static gboolean add_inputs(Custom *custom, const GPtrArray *items, GArray *arguments, GError **error) {
  FlowProjection *projection = custom->projection;
  flow_projection_program(projection)->neighbours = FLOW_NEIGHBOURS_OF_INPUTS;
  for (guint column = 0; column < custom->n_columns; column++)
    flow_projection_add_input(projection, column);
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (flow_reads_neighbour_of_item(flow_projection_program(projection), item->expression))
      return flow_syntax_fail(item->expression, error,
                              "inputs can read neighbours of columns, but not of its own items. Compute that in a "
                              "flowmap before this element.");
    if (!flow_projection_add(projection, item->name, item->expression, item->is_named, error))
      return FALSE;
    FlowType type = flow_projection_schema(projection)->fields[custom->n_columns + i].type;
    if (type == FLOW_TYPE_STRING)
      return flow_syntax_fail(item->expression, error, "A kernel cannot read strings, and this is one.%s",
                              flow_advise_on_column_type(item->expression));
    add_argument(arguments, FLOW_ARGUMENT_INPUT, type, item->name);
  }
  custom->n_inputs = items->len;
  flow_projection_seal(projection);
  return TRUE;
}

/* An output that replaces a column keeps its place. */
static void add_outputs(Custom *custom, const FlowSchema *input, const FlowSchema *outputs, GArray *arguments) {
  FlowSchema *schema = custom->base.schema = flow_schema_new_shaped_as(input);
  for (guint column = 0; column < input->n_fields; column++)
    flow_schema_append(schema, input->fields[column].name, input->fields[column].type);
  custom->n_outputs = outputs->n_fields;
  custom->places = g_new(guint, outputs->n_fields);
  for (guint i = 0; i < outputs->n_fields; i++) {
    const FlowField *field = &outputs->fields[i];
    gint place = flow_schema_find(input, field->name);
    custom->places[i] = place < 0 ? schema->n_fields : (guint)place;
    if (place < 0)
      flow_schema_append(schema, field->name, field->type);
    else
      schema->fields[place].type = field->type;
    add_argument(arguments, FLOW_ARGUMENT_OUTPUT, field->type, field->name);
  }
}

static gboolean add_parameters(const FlowParameters *parameters, GArray *arguments, GError **error) {
  for (guint i = 0; i < flow_parameters_count(parameters); i++) {
    const char *name = flow_parameters_name(parameters, i);
    FlowType type = flow_parameters_value(parameters, i)->type;
    if (type == FLOW_TYPE_STRING)
      return flow_fail(error, FLOW_ERROR_SETTING, "A kernel cannot take strings, and the parameter '%s' is one.", name);
    add_argument(arguments, FLOW_ARGUMENT_PARAMETER, type, name);
  }
  return TRUE;
}

FlowTransform *flow_custom_new(FlowSchema *input, const FlowCustomSettings *settings, FlowParameters *parameters,
                               FlowStream *stream, GError **error) {
  static const FlowTransformClass methods = {.process = process, .drain = drain, .free = free_custom};
  Custom *custom = g_new(Custom, 1);
  *custom = (Custom){{&methods, .most_rows = MOST_ROWS, .takes_frames = input->width > 0, .holds_nothing = TRUE},
                     flow_stream_backend(stream)->custom,
                     .projection = flow_projection_new(input, parameters),
                     .parameters = flow_parameters_ref(parameters),
                     .n_columns = input->n_fields};
  g_autoptr(FlowTransform) transform = &custom->base;
  g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(FlowArgument));
  g_autoptr(GPtrArray) items = flow_parse_optional_items(settings->inputs, error);
  if (!items || !add_inputs(custom, items, arguments, error))
    return NULL;
  add_outputs(custom, input, settings->outputs, arguments);
  if (!add_parameters(parameters, arguments, error))
    return NULL;
  custom->kernel = custom->methods->kernel_new(stream, settings->file, settings->function,
                                               (const FlowArgument *)arguments->data, arguments->len, error);
  return custom->kernel ? g_steal_pointer(&transform) : NULL;
}
