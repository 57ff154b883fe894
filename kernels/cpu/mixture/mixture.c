/* The primitives for mixtures. Each chunk of a view has sums of its own, which are combined in order, so the bits of a
 * fit depend on neither timing nor the number of threads. */
#include "common/batch/mixture.h"
#include "common/batch/stats.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/mixture/mixture-loops.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/threads.h"

typedef struct {
  FlowMixer base;
  const FlowPatchLoops *loops;
  FlowPatch **patches; /* for each worker that has had rows */
  double *sums;
  GQueue reports;
} Mixer;

typedef struct {
  Mixer *mixer;
  FlowMixtureScores *scores; /* NULL for the E step, which has: */
  double *chunks;
  gsize chunk_length;
} Job;

static FlowMixtureReport *report_of(const FlowMixer *mixer) {
  return &((FlowMixtureHead *)mixer->state->data)->report;
}

static gsize count_all_sums(FlowMixtureShape shape) {
  return (gsize)flow_mixture_count_sums(shape) * shape.components;
}

static FlowMixer *mixer_new(const FlowMixer *base) {
  const FlowMixtureLoops *loops = FLOW_CHOOSE_VARIANT(flow_mixture_loops);
  Mixer *self = g_new(Mixer, 1);
  *self = (Mixer){*base, base->shape.is_f64 ? &loops->f64 : &loops->f32, g_new0(FlowPatch *, flow_processor()->threads),
                  .sums = g_new0(double, count_all_sums(base->shape))};
  return &self->base;
}

static FlowPatch *patch_new(const FlowMixer *mixer) {
  FlowMixtureShape shape = mixer->shape;
  gsize line = FLOW_PATCH_ROWS * flow_mixture_value_bytes(shape);
  guint8 *lines = g_aligned_alloc(3 * shape.columns + shape.components + 2, line, FLOW_CACHE_LINE);
  FlowPatch *patch = g_new(FlowPatch, 1);
  *patch = (FlowPatch){shape,
                       mixer->state->data + flow_mixture_table_at(shape, 0),
                       flow_processor()->loops,
                       .scale = lines,
                       .log_densities = lines + line,
                       .points = lines + line * 2,
                       .centred = lines + line * (2 + shape.columns),
                       .whitened = lines + line * (2 + 2 * shape.columns),
                       .parts = lines + line * (2 + 3 * shape.columns)};
  return patch;
}

static void mixer_free(FlowMixer *mixer) {
  Mixer *self = (Mixer *)mixer;
  for (guint worker = 0; worker < flow_processor()->threads; worker++) {
    if (self->patches[worker])
      g_aligned_free(self->patches[worker]->scale);
    g_free(self->patches[worker]);
  }
  g_queue_clear_full(&self->reports, g_free);
  g_free(self->patches);
  g_free(self->sums);
  g_free(self);
}

/* Passes */

static void store_scores(const Job *job, const FlowPatch *patch, gsize first) {
  gsize size = (gsize)flow_mixture_value_bytes(patch->shape);
  memcpy((flow_i32 *)job->scores->components->data + first, patch->components, patch->rows * sizeof(flow_i32));
  memcpy(job->scores->log_densities->data + first * size, patch->log_densities, patch->rows * size);
  if (patch->unusable > 0)
    __atomic_fetch_add(&report_of(&job->mixer->base)->unusable, patch->unusable, __ATOMIC_RELAXED);
}

static gboolean take_block(gpointer data, const FlowBlock *block) {
  const Job *job = data;
  Mixer *self = job->mixer;
  if (!self->patches[block->worker])
    self->patches[block->worker] = patch_new(&self->base);
  FlowPatch *patch = self->patches[block->worker];
  for (gsize first = 0; first < block->rows; first += FLOW_PATCH_ROWS) {
    self->loops->score(patch, block->roots, first, MIN(block->rows - first, FLOW_PATCH_ROWS));
    if (job->scores) {
      store_scores(job, patch, (gsize)block->first + first);
      continue;
    }
    double *sums = job->chunks + block->chunk * job->chunk_length;
    sums[FLOW_SUM_LOG_DENSITY] += self->loops->add(patch, sums);
    sums[FLOW_SUM_ROWS] += (double)patch->usable;
  }
  return block->worker != 0 || !self->base.is_stopping(self->base.owner);
}

/* A block in which the predicate keeps no row is never taken. */
static gboolean clear_scores(gpointer data, const FlowBlock *block) {
  const Job *job = data;
  gsize size = (gsize)flow_mixture_value_bytes(job->mixer->base.shape);
  memset((flow_i32 *)job->scores->components->data + block->first, 0xff, block->rows * sizeof(flow_i32));
  memset(job->scores->log_densities->data + (gsize)block->first * size, 0xff, block->rows * size);
  return TRUE;
}

static gboolean run_job(Job *job, const FlowView *view) {
  const FlowMixer *mixer = &job->mixer->base;
  gint64 began = flow_stats_clock();
  FlowPass pass = {view,
                   FLOW_ROOT_PREDICATE,
                   view->graph->n_roots,
                   job->scores ? clear_scores : NULL,
                   take_block,
                   job,
                   0.1 * (double)count_all_sums(mixer->shape)};
  gboolean is_done = flow_pass_run(mixer->stream, &pass);
  flow_pass_report(mixer->stream, job->scores ? "mixture-score" : "mixture-sums", view->trail, view->rows, began);
  return is_done;
}

static gboolean score(FlowMixer *mixer, const FlowView *view, FlowMixtureScores *scores, GError **error) {
  g_autoptr(FlowStorage) components = flow_cpu_memory_new(view->rows, sizeof(flow_i32), error);
  g_autoptr(FlowStorage) log_densities =
      components ? flow_cpu_memory_new(view->rows, (gsize)flow_mixture_value_bytes(mixer->shape), error) : NULL;
  *scores = (FlowMixtureScores){0};
  if (!log_densities ||
      !run_job(&(Job){(Mixer *)mixer, .scores = &(FlowMixtureScores){components, log_densities}}, view))
    return FALSE;
  *scores = (FlowMixtureScores){g_steal_pointer(&components), g_steal_pointer(&log_densities)};
  return TRUE;
}

static gboolean add(FlowMixer *mixer, const FlowView *view, GError **error) {
  enum { LINE_VALUES = FLOW_CACHE_LINE / sizeof(double) };
  Mixer *self = (Mixer *)mixer;
  gsize count = count_all_sums(mixer->shape);
  guint n_chunks = flow_pass_count_chunks(view->rows);
  Job job = {self, .chunk_length = (count / LINE_VALUES + 1) * LINE_VALUES}; /* no two threads write one line */
  g_autoptr(FlowStorage) chunks = flow_cpu_memory_new(n_chunks, job.chunk_length * sizeof(double), error);
  if (!chunks)
    return FALSE;
  job.chunks = memset(chunks->data, 0, chunks->size);
  if (!run_job(&job, view))
    return FALSE;
  for (guint chunk = 0; chunk < n_chunks; chunk++)
    for (gsize sum = 0; sum < count; sum++)
      self->sums[sum] += job.chunks[chunk * job.chunk_length + sum];
  return TRUE;
}

/* The M step */

typedef struct {
  Mixer *mixer;
  const FlowMixtureRule *rule;
  int *healths; /* of each component */
} Update;

static void update_components(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Update *job = data;
  const FlowMixer *mixer = &job->mixer->base;
  FlowGaussianScratch scratch;
  for (guint component; flow_tasks_claim(tasks, &component);) {
    double *sums = job->mixer->sums + flow_mixture_count_sums(mixer->shape) * component;
    if (component > 0)
      sums[FLOW_SUM_ROWS] = job->mixer->sums[FLOW_SUM_ROWS];
    FlowGaussian gaussian = flow_gaussian_at(mixer->shape, (char *)mixer->state->data, (int)component, &scratch, 0, 1);
    job->healths[component] = flow_gaussian_update(&gaussian, sums, job->rule, &report_of(mixer)->progress);
  }
}

static gboolean update(FlowMixer *mixer, const FlowMixtureRule *rule, G_GNUC_UNUSED GError **error) {
  Mixer *self = (Mixer *)mixer;
  FlowMixtureShape shape = mixer->shape;
  FlowMixtureReport *report = report_of(mixer);
  if (!report->progress.has_converged) {
    gint64 began = flow_stats_clock();
    g_autofree int *healths = g_new0(int, shape.components);
    flow_threads_run(update_components, &(Update){self, rule, healths}, (guint)shape.components,
                     (double)count_all_sums(shape) * (shape.is_full ? shape.columns : 1));
    for (int component = 0; component < shape.components; component++)
      report->health = MAX(report->health, (flow_u64)healths[component]);
    report->progress = flow_mixture_advance(report->progress, self->sums, rule);
    flow_pass_report(mixer->stream, "mixture-update", NULL, 0, began);
  }
  memset(self->sums, 0, count_all_sums(shape) * sizeof *self->sums);
  return TRUE;
}

static gboolean request_report(FlowMixer *mixer, G_GNUC_UNUSED GError **error) {
  g_queue_push_tail(&((Mixer *)mixer)->reports, g_memdup2(report_of(mixer), sizeof(FlowMixtureReport)));
  return TRUE;
}

static gboolean take_report(FlowMixer *mixer, FlowMixtureReport *report, G_GNUC_UNUSED GError **error) {
  g_autofree FlowMixtureReport *oldest = g_queue_pop_head(&((Mixer *)mixer)->reports);
  *report = *oldest;
  return TRUE;
}

const FlowMixtureMethods flow_cpu_mixture = {mixer_new, mixer_free, score, add, update, request_report, take_report};
