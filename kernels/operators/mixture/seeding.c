#include "kernels/operators/mixture/seeding.h"

#include "kernels/cpu/threads.h"

enum { LEAST_SAMPLE = 16384, SAMPLE_PER_COMPONENT = 32, MOST_TRIALS = 9, MOST_ROUNDS = 10, TASK_POINTS = 512 };

#define GOLDEN_STEP G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) /* of SplitMix64 */

/* The sample */

static FlowRef build_is_drawn(FlowWorkspace *work, const FlowArrays *piece, guint64 first_state, guint64 threshold) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowRef steps = flow_build_binary(builder, FLOW_OP_MULTIPLY, index, flow_build_u64(builder, GOLDEN_STEP));
  FlowRef state =
      flow_build_binary(builder, FLOW_OP_ADD, steps, flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){first_state}));
  FlowRef is_drawn = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_unary(builder, FLOW_OP_MIX, state),
                                       flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){threshold}));
  for (guint i = 0; i < piece->count; i++) {
    FlowRef size = flow_build_unary(builder, FLOW_OP_ABSOLUTE, flow_work_column(work, &piece->at[i]));
    FlowRef infinity = flow_build_cast(builder, piece->at[i].type, flow_build_f64(builder, INFINITY));
    is_drawn = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_drawn,
                                 flow_build_binary(builder, FLOW_OP_LESS, size, infinity));
  }
  return is_drawn;
}

/* Appends the drawn rows to `sample`, whose elements are points of doubles. */
static gboolean draw_from_piece(FlowStream *stream, const FlowArrays *piece, guint64 first_state, guint64 threshold,
                                GArray *sample, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef index = flow_build_index(work->builder);
  const FlowArrays *places =
      flow_work_select(work, piece->rows, build_is_drawn(work, piece, first_state, threshold), &index, 1);
  if (places->rows == 0)
    return flow_workspace_check(work, error);
  FlowRef place = flow_work_column(work, places->at);
  const FlowArrays *drawn = flow_work_store(work, places->rows, flow_work_read(work, piece, &place), piece->count);
  if (!flow_workspace_check(work, error))
    return FALSE;

  FlowStorage *sources[FLOW_MIXTURE_MOST_COLUMNS];
  gsize sizes[FLOW_MIXTURE_MOST_COLUMNS];
  void *targets[FLOW_MIXTURE_MOST_COLUMNS];
  for (guint i = 0; i < drawn->count; i++) {
    sources[i] = drawn->at[i].binding.storage;
    sizes[i] = (gsize)drawn->rows * flow_type_size(drawn->at[i].type);
    targets[i] = flow_work_allocate(work, sizes[i]);
  }
  if (!flow_stream_backend(stream)->download(stream, drawn->count, sources, sizes, targets, error))
    return FALSE;
  for (gint64 row = 0; row < drawn->rows; row++) {
    double point[FLOW_MIXTURE_MOST_COLUMNS];
    for (guint i = 0; i < drawn->count; i++)
      point[i] = drawn->at[i].type == FLOW_TYPE_F64 ? ((double *)targets[i])[row] : ((float *)targets[i])[row];
    g_array_append_vals(sample, point, 1);
  }
  return TRUE;
}

/* Each usable row is drawn with the same chance, which is raised if so few are usable that the sample is short. */
static gboolean draw_sample(const FlowSeeding *seeding, const GPtrArray *pieces, GArray *sample, GError **error) {
  const FlowMixer *base = seeding->base;
  double wanted = MAX(LEAST_SAMPLE, SAMPLE_PER_COMPONENT * base->shape.components);
  double rows = 0;
  for (guint i = 0; i < pieces->len; i++)
    rows += (double)((const FlowArrays *)pieces->pdata[i])->rows;
  double chance = wanted / MAX(rows, 1);
  for (;;) {
    guint64 threshold = chance < 1 ? (guint64)(chance * 0x1p64) : G_MAXUINT64;
    guint64 state = flow_mix_u64(seeding->seed);
    for (guint i = 0; i < pieces->len; i++) {
      const FlowArrays *piece = pieces->pdata[i];
      if (base->is_stopping(base->owner) || !draw_from_piece(base->stream, piece, state, threshold, sample, error))
        return FALSE;
      state += GOLDEN_STEP * (guint64)piece->rows;
    }
    if (chance >= 1 || sample->len >= wanted / 2)
      return TRUE;
    chance *= wanted / MAX(sample->len, 1);
    g_array_set_size(sample, 0);
  }
}

/* k-means */

typedef struct {
  FlowSeeding *seeding;
  FlowMixtureModel *model; /* its means are the centres */
  const double *points;
  gsize count, columns;
  double *distances; /* squared, from each point to its centre */
  int *owners;       /* those centres */
  guint64 random;
  atomic_bool has_changed; /* some point's centre, in this round */
} Clustering;

static gboolean is_stopping(const Clustering *all) {
  return all->seeding->base->is_stopping(all->seeding->base->owner);
}

static const double *point_at(const Clustering *all, gsize point) {
  return all->points + point * all->columns;
}

static inline double two_squares(const double *a, const double *b) {
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]);
}

/* Gives up at the first sign that it is `bound` or more. Adding as a tree keeps the processor busy. */
static inline double distance_below(const Clustering *all, gsize point, const double *centre, double bound) {
  const double *values = point_at(all, point);
  const double *end = values + all->columns;
  double total = 0;
  for (; end - values >= 8 && total < bound; values += 8, centre += 8)
    total += (two_squares(values, centre) + two_squares(values + 2, centre + 2)) +
             (two_squares(values + 4, centre + 4) + two_squares(values + 6, centre + 6));
  for (gsize i = 0; i < all->columns % 8; i++)
    total += (values[i] - centre[i]) * (values[i] - centre[i]);
  return MIN(total, bound);
}

static double draw_fraction(Clustering *all) {
  return (double)(flow_mix_u64(all->random += GOLDEN_STEP) >> 11) * 0x1p-53;
}

/* With a chance in proportion to its distance. Their sum is `potential`. */
static gsize draw_far_point(Clustering *all, double potential) {
  double rest = draw_fraction(all) * potential;
  gsize last = 0;
  for (gsize point = 0; point < all->count && rest >= 0; point++) {
    last = all->distances[point] > 0 ? point : last;
    rest -= all->distances[point];
  }
  return last;
}

typedef struct {
  const Clustering *all;
  gsize candidates[MOST_TRIALS];
  double potentials[MOST_TRIALS];
} Trials;

static void try_candidates(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Trials *trials = data;
  const Clustering *all = trials->all;
  for (guint trial; flow_tasks_claim(tasks, &trial);) {
    double left = 0;
    for (gsize point = 0; point < all->count; point++)
      left += distance_below(all, point, point_at(all, trials->candidates[trial]), all->distances[point]);
    trials->potentials[trial] = left;
  }
}

/* Of a few candidates, the one that leaves the least potential. */
static gsize choose_centre(Clustering *all, double potential) {
  guint count = MIN(2 + g_bit_storage((gulong)all->model->shape.components) * 2 / 3, MOST_TRIALS);
  Trials trials = {.all = all};
  for (guint trial = 0; trial < count; trial++)
    trials.candidates[trial] = draw_far_point(all, potential);
  flow_threads_run(try_candidates, &trials, count, 0.5 * (double)(count * all->count * all->columns));
  guint best = 0;
  for (guint trial = 1; trial < count; trial++)
    best = trials.potentials[trial] < trials.potentials[best] ? trial : best;
  return trials.candidates[best];
}

/* Gives a centre the points that are nearer to it than to their own. Returns whether there were any. */
static gboolean offer_points(Clustering *all, int component) {
  gboolean has_taken = FALSE;
  const double *centre = flow_mixture_mean(all->model, component);
  for (gsize point = 0; point < all->count; point++) {
    double distance = distance_below(all, point, centre, all->distances[point]);
    if (distance < all->distances[point]) {
      all->distances[point] = distance;
      all->owners[point] = component;
      has_taken = TRUE;
    }
  }
  return has_taken;
}

/* Greedy k-means++. Once every point is a centre, further ones repeat the first point, and get none. */
static gboolean place_centres(Clustering *all) {
  for (gsize point = 0; point < all->count; point++)
    all->distances[point] = INFINITY;
  double potential = 0;
  for (int component = 0; component < all->model->shape.components; component++) {
    if (is_stopping(all))
      return FALSE;
    gsize chosen = component == 0 ? (gsize)(draw_fraction(all) * (double)all->count) : choose_centre(all, potential);
    memcpy(flow_mixture_mean(all->model, component), point_at(all, chosen), all->columns * sizeof(double));
    all->seeding->distinct += offer_points(all, component);
    potential = 0;
    for (gsize point = 0; point < all->count; point++)
      potential += all->distances[point];
  }
  return TRUE;
}

/* Moves each centre to the mean of its points, and leaves their number as its weight. Adding differences keeps the
 * digits of values that are far from zero. */
static void move_centres(Clustering *all) {
  FlowMixtureModel *model = all->model;
  g_autofree double *shifts = g_new0(double, model->shape.components * all->columns);
  for (int component = 0; component < model->shape.components; component++)
    *flow_mixture_weight(model, component) = 0;
  for (gsize point = 0; point < all->count; point++) {
    int owner = all->owners[point];
    *flow_mixture_weight(model, owner) += 1;
    for (gsize i = 0; i < all->columns; i++)
      shifts[owner * all->columns + i] += point_at(all, point)[i] - flow_mixture_mean(model, owner)[i];
  }
  for (int component = 0; component < model->shape.components; component++)
    for (gsize i = 0; i < all->columns; i++)
      flow_mixture_mean(model, component)[i] +=
          shifts[component * all->columns + i] / MAX(*flow_mixture_weight(model, component), 1);
}

static void find_owners(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Clustering *all = data;
  for (guint task; flow_tasks_claim(tasks, &task);)
    for (gsize point = (gsize)task * TASK_POINTS; point < MIN((task + 1UL) * TASK_POINTS, all->count); point++) {
      double least = distance_below(all, point, flow_mixture_mean(all->model, all->owners[point]), INFINITY);
      for (int component = 0; component < all->model->shape.components; component++) {
        double distance = distance_below(all, point, flow_mixture_mean(all->model, component), least);
        if (distance < least) {
          least = distance;
          all->owners[point] = component;
          atomic_store_explicit(&all->has_changed, TRUE, memory_order_relaxed);
        }
      }
    }
}

/* Lloyd's method. */
static gboolean refine_centres(Clustering *all) {
  double cost = 0.5 * (double)(all->count * all->columns) * all->model->shape.components;
  move_centres(all);
  all->has_changed = TRUE;
  for (guint round = 0; all->has_changed && round < MOST_ROUNDS; round++) {
    if (is_stopping(all))
      return FALSE;
    all->has_changed = FALSE;
    flow_threads_run(find_owners, all, (guint)((all->count - 1) / TASK_POINTS + 1), cost);
    move_centres(all);
  }
  return TRUE;
}

/* A cluster's variances count one more point, with those of all the clusters, so that one of few points has some. */
static void describe_clusters(Clustering *all) {
  FlowMixtureModel *model = all->model;
  for (int i = 0; i < model->shape.columns; i++) {
    double pooled = 0;
    for (gsize point = 0; point < all->count; point++) {
      double difference = point_at(all, point)[i] - flow_mixture_mean(model, all->owners[point])[i];
      *flow_mixture_covariance(model, all->owners[point], i, i) += difference * difference;
      pooled += difference * difference / (double)all->count;
    }
    for (int component = 0; component < model->shape.components; component++) {
      double *variance = flow_mixture_covariance(model, component, i, i);
      *variance = (*variance + pooled) / (*flow_mixture_weight(model, component) + 1) + all->seeding->regularization;
    }
  }
  for (int component = 0; component < model->shape.components; component++)
    *flow_mixture_weight(model, component) /= (double)all->count;
}

gboolean flow_seeding_run(FlowSeeding *seeding, const GPtrArray *pieces, GError **error) {
  FlowMixtureShape shape = seeding->base->shape;
  g_autoptr(GArray) sample = g_array_new(FALSE, FALSE, shape.columns * sizeof(double));
  if (!draw_sample(seeding, pieces, sample, error))
    return FALSE;
  if (sample->len == 0)
    return TRUE;
  g_autoptr(FlowMixtureModel) model = flow_mixture_model_new(shape, seeding->names);
  g_autofree double *distances = g_new(double, sample->len);
  g_autofree int *owners = g_new0(int, sample->len);
  Clustering all = {seeding,   model,  (const double *)sample->data,          sample->len, (gsize)shape.columns,
                    distances, owners, .random = flow_mix_u64(~seeding->seed)};
  if (!place_centres(&all) || !refine_centres(&all))
    return FALSE;
  describe_clusters(&all);
  seeding->model = g_steal_pointer(&model);
  return TRUE;
}
