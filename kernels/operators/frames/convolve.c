/* Each item of `expr` becomes a last column with no name, which one or two passes replace by its sums, and which then
 * takes the item's name. */
#include "kernels/operators/frames/convolve.h"

#include "common/batch/stats.h"
#include "common/batch/store.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/frames/filter-pass.h"
#include "kernels/operators/frames/stencil.h"
#include "kernels/operators/frames/weights.h"

#include <math.h>

/* Up to this many weights, one pass costs a GPU less than the memory between two. */
enum { MOST_UNSEPARATED_WEIGHTS = 25 };

/* One of the two. */
typedef struct {
  FlowProjection *projection;
  FlowFilterPass *pass;
  FlowSchema *schema; /* of its output */
} Step;

typedef struct {
  FlowTransform base; /* whose schema is that of the last step so far */
  GArray *steps;
} Convolve;

static void clear_step(gpointer data) {
  Step *step = data;
  g_clear_pointer(&step->projection, flow_projection_free);
  g_clear_pointer(&step->pass, flow_filter_pass_free);
  flow_schema_unref(step->schema);
}

static gboolean process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                        GError **error) {
  const GArray *steps = ((Convolve *)transform)->steps;
  g_autoptr(FlowBatch) result = flow_batch_apply_predicate(batch, stream, error);
  if (result && result->view.rows == 0)
    return TRUE;
  for (guint i = 0; result && i < steps->len; i++) {
    const Step *step = &g_array_index(steps, Step, i);
    g_autoptr(FlowBatch) before = result;
    result = step->pass ? flow_filter_pass_apply(step->pass, before, step->schema, stream, error)
                        : flow_projection_apply(step->projection, before, stream, error);
  }
  if (!result)
    return FALSE;
  result->view.trail = flow_stats_extend_trail(result->view.trail, stream);
  g_ptr_array_add(output, g_steal_pointer(&result));
  return TRUE;
}

static FlowType last_type(const FlowSchema *schema) {
  return schema->fields[schema->n_fields - 1].type;
}

/* Frames hold nothing for the next, and a signal's history serves as long as its sums keep their type. */
static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  Convolve *own = (Convolve *)transform;
  Convolve *other = (Convolve *)successor;
  if (transform->takes_frames != successor->takes_frames)
    return FALSE;
  guint n_steps = transform->takes_frames ? 0 : own->steps->len;
  Step *old = (Step *)own->steps->data;
  Step *new = (Step *)other->steps->data;
  for (guint i = 0; i < n_steps; i++)
    if (old[i].pass && last_type(old[i].schema) != last_type(new[i].schema))
      return FALSE;
  for (guint i = 0; i < n_steps; i++) {
    FlowFilterPass *unused = new[i].pass;
    new[i].pass = old[i].pass;
    old[i].pass = unused;
  }
  GArray *steps = own->steps;
  own->steps = other->steps;
  other->steps = steps;
  transform->most_rows = successor->most_rows;
  return TRUE;
}

static void free_convolve(FlowTransform *transform) {
  g_array_unref(((Convolve *)transform)->steps);
  g_free(transform);
}

/* Setting up */

/* Takes what the step holds. */
static void add_step(Convolve *convolve, Step step) {
  if (step.projection)
    step.schema = flow_schema_ref(flow_projection_schema(step.projection));
  g_array_append_val(convolve->steps, step);
  flow_schema_unref(convolve->base.schema);
  convolve->base.schema = flow_schema_ref(step.schema);
}

static FlowSchema *retype_last(const FlowSchema *schema, FlowType type) {
  FlowSchema *result = flow_schema_new_shaped_as(schema);
  for (guint i = 0; i < schema->n_fields; i++)
    flow_schema_append(result, schema->fields[i].name, i + 1 < schema->n_fields ? schema->fields[i].type : type);
  return result;
}

/* Padding can be far larger than a small frame, and the element cannot be stopped within a batch. */
static gint64 limit_rows(const FlowSchema *input, const FlowMatrix *window) {
  const double most_products = 0x1p36;
  double width = (double)window->width;
  double height = (double)window->height;
  double growth = input->width ? (1 + (width + 16) / input->width) * (1 + height / input->height) : 1;
  return (gint64)ceil(MIN((double)FLOW_MOST_FRAMED_ROWS / growth, most_products / (width * height)));
}

static void add_pass(Convolve *convolve, const FlowMatrix *window, FlowBorder border, FlowType type) {
  FlowSchema *input = convolve->base.schema;
  if (input->width > 0 && flow_stencil_suits(window)) {
    add_step(convolve, (Step){.projection = flow_stencil_new(input, window, border, type)});
    return;
  }
  add_step(convolve, (Step){.pass = flow_filter_pass_new(window, border, type), .schema = retype_last(input, type)});
  convolve->base.most_rows = MIN(convolve->base.most_rows, limit_rows(input, window));
}

static gboolean add_passes(Convolve *convolve, const FlowConvolveSettings *settings, FlowType type, GError **error) {
  g_autofree FlowMatrix *window = flow_weights_flip(settings->kernel, type);
  for (gint64 i = 0; i < window->width * window->height; i++)
    if (isinf(window->values[i]))
      return flow_fail(error, FLOW_ERROR_SETTING,
                       "The kernel has a weight that is too large for f32. Convolve f64(...).");
  if (convolve->base.schema->width == 0) {
    window->width *= window->height;
    window->height = 1;
  }
  g_autofree FlowMatrix *line = NULL;
  g_autofree FlowMatrix *column = NULL;
  gboolean separates = MIN(window->width, window->height) > 1 &&
                       flow_weights_count(window) > MOST_UNSEPARATED_WEIGHTS &&
                       flow_weights_separate(window, type, &line, &column);
  add_pass(convolve, separates ? line : window, settings->border, type);
  if (separates)
    add_pass(convolve, column, settings->border, type);
  return TRUE;
}

static gboolean add_source(Convolve *convolve, const FlowSyntax *expression, FlowParameters *parameters,
                           GError **error) {
  FlowSchema *input = convolve->base.schema;
  g_autoptr(FlowProjection) projection = flow_projection_new(input, parameters);
  for (guint column = 0; column < input->n_fields; column++)
    flow_projection_add_input(projection, column);
  if (!flow_projection_add(projection, "", expression, FALSE, error))
    return FALSE;
  FlowType type = last_type(flow_projection_schema(projection));
  if (!flow_type_is_number(type))
    return flow_syntax_fail(expression, error, "Only numbers can be convolved, but this is a %s.%s",
                            flow_type_name(type),
                            type == FLOW_TYPE_STRING ? flow_advise_on_column_type(expression) : "");
  flow_projection_seal(projection);
  add_step(convolve, (Step){.projection = g_steal_pointer(&projection)});
  return TRUE;
}

static void add_name(Convolve *convolve, FlowItem *item) {
  FlowSchema *input = convolve->base.schema;
  FlowProjection *projection = flow_projection_new(input, NULL);
  FlowProgram *program = flow_projection_program(projection);
  flow_program_define(program, item->name, flow_program_column(program, input->n_fields - 1));
  g_autoptr(GPtrArray) items = g_ptr_array_new();
  g_ptr_array_add(items, item);
  flow_projection_add_all(projection, input->n_fields - 1, items);
  flow_projection_seal(projection);
  add_step(convolve, (Step){.projection = projection});
}

static gboolean check_signal(const FlowConvolveSettings *settings, GError **error) {
  if (MIN(settings->kernel->width, settings->kernel->height) > 1)
    return flow_fail(error, FLOW_ERROR_SETTING, "A kernel of several lines needs framed data. " FLOW_FRAMING_ADVICE);
  return !settings->has_border || settings->border == FLOW_BORDER_ZERO ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "This border needs framed data: a filter over a stream starts from zeros. " FLOW_FRAMING_ADVICE);
}

FlowTransform *flow_convolve_new(FlowSchema *input, const FlowConvolveSettings *settings, FlowParameters *parameters,
                                 GError **error) {
  static const FlowTransformClass methods = {.process = process, .carry_on = carry_on, .free = free_convolve};
  g_autoptr(GPtrArray) items = flow_parse_items(settings->expr, error);
  if (!items || (input->width == 0 && !check_signal(settings, error)))
    return NULL;
  Convolve *convolve = g_new(Convolve, 1);
  *convolve = (Convolve){{&methods, flow_schema_ref(input), FLOW_MOST_FRAMED_ROWS, .takes_frames = input->width > 0},
                         g_array_new(FALSE, FALSE, sizeof(Step))};
  g_array_set_clear_func(convolve->steps, clear_step);
  g_autoptr(FlowTransform) transform = &convolve->base;
  for (guint i = 0; i < items->len; i++) {
    FlowItem *item = items->pdata[i];
    if (!add_source(convolve, item->expression, parameters, error) ||
        !add_passes(convolve, settings, last_type(transform->schema) == FLOW_TYPE_F64 ? FLOW_TYPE_F64 : FLOW_TYPE_F32,
                    error))
      return NULL;
    add_name(convolve, item);
  }
  return g_steal_pointer(&transform);
}
