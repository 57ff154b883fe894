#include "kernels/operators/statistics/samples.h"

#include "common/batch/reducing.h"
#include "common/batch/scanning.h"
#include "kernels/operators/statistics/counts.h"
#include "kernels/operators/statistics/quantiles.h"

enum {
  LONG_PART_ROWS = 1 << 20, /* shorter parts are joined, since each costs a few launches */
  SPREAD_ROWS = 1 << 22,    /* copies of values at once, for groups that overlap; or as many as there are values */
};

/* The values of one argument, for its quantiles or else for its count_distinct. */
typedef struct {
  guint argument;
  FlowType type;
  gboolean is_distinct;
  GArray *statistics; /* of guint: the numbers of those that it serves */
  GPtrArray *parts;   /* of FlowArrays: the values' orders, then their tags. All are u64s if they are distinct. */

  /* If they are distinct, rows first enter a reducer. */
  FlowReducer *reducer;
  gint64 new_rows, sifted_rows; /* that it has had; and in the parts, when they last had no repeats */
  gboolean has_repeats;
  FlowWordSet *set; /* takes the place of all that if there is only ever one group, and the back end has one */
} Sample;

struct FlowSamples {
  const FlowAggregation *aggregation;
  guint n_tags;
  GArray *all; /* of Sample */
};

static void clear_sample(gpointer data) {
  Sample *sample = data;
  g_array_unref(sample->statistics);
  g_ptr_array_unref(sample->parts);
  flow_reducer_clear(&sample->reducer);
  if (sample->set)
    flow_stream_backend(sample->set->stream)->counting->set_free(sample->set);
}

static Sample *sample_at(const FlowSamples *samples, guint index) {
  return &g_array_index(samples->all, Sample, index);
}

static Sample *find_sample(const FlowSamples *samples, const FlowStatistic *statistic) {
  for (guint i = 0; i < samples->all->len; i++) {
    Sample *sample = sample_at(samples, i);
    if (sample->argument == statistic->argument && sample->is_distinct == (statistic->kind == FLOW_STATISTIC_DISTINCT))
      return sample;
  }
  return NULL;
}

FlowSamples *flow_samples_new(const FlowAggregation *aggregation, guint n_tags) {
  if (flow_aggregation_count_statistics(aggregation) == 0)
    return NULL;
  FlowSamples *samples = g_new(FlowSamples, 1);
  *samples = (FlowSamples){aggregation, n_tags, .all = g_array_new(FALSE, FALSE, sizeof(Sample))};
  g_array_set_clear_func(samples->all, clear_sample);
  for (guint i = 0; i < flow_aggregation_count_statistics(aggregation); i++) {
    const FlowStatistic *statistic = flow_aggregation_statistic(aggregation, i);
    if (!find_sample(samples, statistic)) {
      Sample sample = {statistic->argument, statistic->type, statistic->kind == FLOW_STATISTIC_DISTINCT,
                       g_array_new(FALSE, FALSE, sizeof(guint)), .parts = flow_parts_new()};
      g_array_append_val(samples->all, sample);
    }
    g_array_append_val(find_sample(samples, statistic)->statistics, i);
  }
  return samples;
}

void flow_samples_free(FlowSamples *samples) {
  g_array_unref(samples->all);
  g_free(samples);
}

/* Parts */

/* The parts are dense. Short ones are joined to others of about their length, so a value is copied few times. */
static void append_part(GPtrArray *parts, FlowWorkspace *work, const FlowArrays *part) {
  while (part->rows > 0 && parts->len > 0) {
    const FlowArrays *both[] = {parts->pdata[parts->len - 1], part};
    if (both[0]->rows > 2 * part->rows || both[0]->rows + part->rows > LONG_PART_ROWS)
      break;
    part = flow_work_concatenate(work, both, 2);
    g_ptr_array_set_size(parts, (gint)parts->len - 1);
  }
  flow_parts_add(parts, part);
}

static FlowRef *read_words(FlowWorkspace *work, const FlowArrays *part) {
  FlowRef *words = flow_work_read(work, part, NULL);
  for (guint i = 0; i < part->count; i++)
    words[i] = flow_build_cast(work->builder, FLOW_TYPE_U64, words[i]);
  return words;
}

/* The distinct rows of one or more parts and of the reducer, which may be NULL and is freed. They are not dense. */
static FlowArrays *sift(const GPtrArray *parts, FlowWorkspace *outer, FlowReducer **reducer) {
  FlowReduction reduction = {.n_key_words = ((const FlowArrays *)parts->pdata[0])->count};
  for (guint i = 0; i < parts->len; i++) {
    const FlowArrays *part = parts->pdata[i];
    FlowWorkspace *work = flow_work_begin_part(outer);
    FlowRef yes = flow_build_bool(work->builder, TRUE);
    flow_work_reduce(work, reducer, &reduction, part->rows,
                     flow_work_join(work, &yes, 1, read_words(work, part), part->count));
    flow_work_end_part(outer, work, NULL);
  }
  return flow_work_take_records(outer, reducer, &reduction);
}

/* Makes a part of the reducer's records. The other parts join them once the rows since pay for that. */
static void settle(const FlowSamples *samples, Sample *sample, FlowWorkspace *work) {
  if (!sample->reducer)
    return;
  gint64 old_rows = flow_parts_count_rows(sample->parts);
  sample->has_repeats = old_rows + sample->new_rows < 2 * sample->sifted_rows;
  sample->new_rows = 0;
  const FlowArrays *records =
      old_rows > 0 && !sample->has_repeats
          ? sift(sample->parts, work, &sample->reducer)
          : flow_work_take_records(work, &sample->reducer, &(FlowReduction){.n_key_words = 1 + samples->n_tags});
  if (!sample->has_repeats) {
    g_ptr_array_set_size(sample->parts, 0);
    sample->sifted_rows = records->rows;
  }
  flow_parts_add(sample->parts, records);
}

/* Rows in */

static void add_to_set(Sample *sample, FlowWorkspace *work, gint64 rows, const FlowRef *roots) {
  const FlowCountingMethods *counting = flow_stream_backend(work->stream)->counting;
  if (!sample->set)
    sample->set = counting->set_new(work->stream);
  g_auto(FlowView) view = {0};
  flow_work_view(work, rows, roots, 2, &view);
  if (!work->error)
    counting->set_add(sample->set, &view, &work->error);
}

static void add_rows(const FlowSamples *samples, Sample *sample, FlowWorkspace *work, gint64 rows, FlowRef kept,
                     const FlowRef *tags, FlowRef order) {
  FlowBuilder *builder = work->builder;
  guint count = 1 + samples->n_tags;
  FlowRef head[] = {kept, order};
  FlowRef *roots = flow_work_join(work, head, G_N_ELEMENTS(head), tags, samples->n_tags);
  if (sample->is_distinct && samples->n_tags == 0 && flow_stream_backend(work->stream)->counting->set_new) {
    add_to_set(sample, work, rows, roots);
    return;
  }
  if (sample->is_distinct) {
    for (guint i = 1; i <= count; i++)
      roots[i] = flow_build_cast(builder, FLOW_TYPE_U64, roots[i]);
    flow_work_reduce(work, &sample->reducer, &(FlowReduction){.n_key_words = count}, rows, roots);
    sample->new_rows += rows;
    return;
  }
  if (flow_type_size(sample->type) <= sizeof(guint32))
    roots[1] = flow_build_cast(builder, FLOW_TYPE_U32, roots[1]);
  append_part(sample->parts, work, flow_work_select(work, rows, roots[0], roots + 1, count));
}

void flow_samples_add(FlowSamples *samples, FlowWorkspace *work, gint64 rows, FlowRef kept, const FlowRef *tags,
                      const FlowLiftedRow *row) {
  for (guint i = 0; i < samples->all->len; i++) {
    Sample *sample = sample_at(samples, i);
    FlowTerm value = flow_lifted_argument(row, sample->argument);
    FlowRef has_value = flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, kept, value.valid);
    add_rows(samples, sample, work, rows, has_value, tags,
             flow_build_order(work->builder, flow_build_one_zero(work->builder, value.value)));
  }
}

/* Groups out */

/* One array, with each of the sample's statistics for every group in turn. */
static FlowArrays *summarise(const FlowSamples *samples, const Sample *sample, FlowWorkspace *work,
                             const FlowPopulation *population, gboolean may_repeat) {
  if (sample->set) {
    FlowRef count = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = sample->set->count});
    return flow_work_store(work, 1, &count, 1);
  }
  if (sample->is_distinct) {
    g_autoptr(GPtrArray) distinct = may_repeat ? flow_parts_new() : g_ptr_array_ref(population->parts);
    if (may_repeat && population->parts->len > 0)
      flow_parts_add(distinct, sift(population->parts, work, &(FlowReducer *){NULL}));
    return flow_population_count(&(FlowPopulation){distinct, population->groups}, work);
  }
  g_autofree FlowQuantile *quantiles = g_new0(FlowQuantile, sample->statistics->len);
  for (guint i = 0; i < sample->statistics->len && !work->error; i++) {
    const FlowStatistic *statistic =
        flow_aggregation_statistic(samples->aggregation, g_array_index(sample->statistics, guint, i));
    quantiles[i].is_median = statistic->kind == FLOW_STATISTIC_MEDIAN;
    quantiles[i].fraction = 0.5;
    if (statistic->fraction)
      flow_fraction_get(statistic->fraction, &quantiles[i].fraction, &work->error);
  }
  return flow_population_quantiles(population, work, sample->type, quantiles, sample->statistics->len);
}

/* An array for each of the sample's statistics, from what summarise() gave. */
static FlowArrays *split(const Sample *sample, FlowWorkspace *work, const FlowArrays *all, gint64 groups) {
  FlowArrays *results = flow_work_arrays(work, NULL, sample->statistics->len);
  results->rows = work->error ? 0 : groups;
  for (guint i = 0; i < results->count; i++)
    flow_arrays_share(results, i, flow_work_slice(work, all, sample->is_distinct ? 0 : i * groups, groups)->at);
  return results;
}

/* Moves the values of groups that end to `due`: each value, its first group and, if they overlap, the one after its
 * last. */
static void take_due(Sample *sample, FlowWorkspace *outer, const FlowEndedGroups *ended, GPtrArray *due) {
  g_autoptr(GPtrArray) parts = sample->parts;
  sample->parts = flow_parts_new();
  for (guint i = 0; i < parts->len; i++) {
    const FlowArrays *part = parts->pdata[i];
    FlowWorkspace *work = flow_work_begin_part(outer);
    FlowMembership membership = ended->place(ended->data, work, read_words(work, part) + 1);
    const FlowRef *own = flow_work_read(work, part, NULL);
    FlowRef roots[] = {own[0], flow_build_cast(work->builder, FLOW_TYPE_U32, membership.groups.low),
                       flow_build_cast(work->builder, FLOW_TYPE_U32, membership.groups.high)};
    const FlowArrays *taken = flow_work_select(work, part->rows, membership.is_due, roots, ended->overlap ? 3 : 2);
    flow_parts_add(due, taken);
    if (taken->rows == 0 && part->at->binding.stride == (gint64)flow_type_size(part->at->type))
      append_part(sample->parts, work, part);
    else if (taken->rows < part->rows || ended->overlap)
      append_part(sample->parts, work, flow_work_select(work, part->rows, membership.stays, own, part->count));
    flow_work_end_part(outer, work, NULL);
  }
  sample->sifted_rows = MIN(sample->sifted_rows, flow_parts_count_rows(sample->parts));
}

/* Gives each value to each of its groups from `first` to before `end`, which are numbered from 0 again. NULL if that
 * takes too many copies, and there is more than one group. */
static FlowArrays *spread(FlowWorkspace *outer, const FlowArrays *due, gint64 first, gint64 end) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  const FlowRef *words = read_words(work, due);
  FlowRef start = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = first});
  FlowRef stop = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = end});
  FlowRef low = flow_build_binary(builder, FLOW_OP_MAXIMUM, words[1], start);
  FlowRef high =
      flow_build_binary(builder, FLOW_OP_MAXIMUM, flow_build_binary(builder, FLOW_OP_MINIMUM, words[2], stop), low);
  const FlowArrays *ends =
      flow_work_accumulate(work, due->rows, flow_build_binary(builder, FLOW_OP_SUBTRACT, high, low));
  FlowScalar copies;
  flow_work_fetch(work, ends, due->rows - 1, &copies);
  if (copies.i > MAX(SPREAD_ROWS, due->rows) && end - first > 1)
    return flow_work_end_part(outer, work, NULL);

  /* A copy is of the value after all those whose copies have ended. */
  FlowCounts endings = {0};
  flow_work_reserve_counts(work, &endings, copies.i + 1);
  flow_work_count(work, &endings, due->rows, flow_build_bool(builder, TRUE), flow_work_column(work, ends->at));
  FlowRef source = flow_work_column(work, flow_work_take_counts(work, &endings)->at);
  source = flow_work_column(work, flow_work_accumulate(work, copies.i, source)->at);
  FlowRef place = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  const FlowRef *copied = flow_work_read(work, due, &source);
  FlowRef group = flow_build_binary(builder, FLOW_OP_MINIMUM, flow_build_cast(builder, FLOW_TYPE_U64, copied[2]), stop);
  FlowRef left = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_work_gather(work, ends->at, source), place);
  group =
      flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_binary(builder, FLOW_OP_SUBTRACT, group, left), start);
  FlowRef roots[] = {copied[0], flow_build_cast(builder, FLOW_TYPE_U32, group)};
  return flow_work_end_part(outer, work, flow_work_store(work, copies.i, roots, G_N_ELEMENTS(roots)));
}

static FlowArrays *summarise_overlapping(const FlowSamples *samples, const Sample *sample, FlowWorkspace *outer,
                                         const FlowArrays *due, gint64 first, gint64 end) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowArrays *copies = spread(work, due, first, end);
  if (!copies) {
    gint64 middle = first + (end - first) / 2;
    const FlowArrays *halves[] = {summarise_overlapping(samples, sample, work, due, first, middle), NULL};
    halves[1] = summarise_overlapping(samples, sample, work, due, middle, end);
    return flow_work_end_part(outer, work, flow_work_concatenate(work, halves, 2));
  }
  g_autoptr(GPtrArray) parts = flow_parts_new();
  flow_parts_add(parts, copies);
  const FlowArrays *all = summarise(samples, sample, work, &(FlowPopulation){parts, end - first}, TRUE);
  return flow_work_end_part(outer, work, split(sample, work, all, end - first));
}

static FlowArrays *take(const FlowSamples *samples, Sample *sample, FlowWorkspace *work, const FlowEndedGroups *ended) {
  settle(samples, sample, work);
  g_autoptr(GPtrArray) due = ended->place ? flow_parts_new() : sample->parts;
  if (ended->place)
    take_due(sample, work, ended, due);
  else
    sample->parts = flow_parts_new();
  if (ended->overlap && due->len > 0) {
    const FlowArrays *all = flow_work_concatenate(work, (const FlowArrays *const *)due->pdata, due->len);
    return summarise_overlapping(samples, sample, work, all, 0, ended->count);
  }
  gboolean may_repeat = sample->has_repeats || ended->have_several_tags;
  return split(sample, work, summarise(samples, sample, work, &(FlowPopulation){due, ended->count}, may_repeat),
               ended->count);
}

FlowArrays *flow_samples_complete(FlowSamples *samples, FlowWorkspace *outer, const FlowArrays *records, guint n_words,
                                  const FlowEndedGroups *ended) {
  FlowArrays *results =
      flow_work_arrays(outer, NULL, n_words + flow_aggregation_count_statistics(samples->aggregation));
  for (guint word = 0; word < n_words; word++)
    flow_arrays_share(results, word, &records->at[word]);
  for (guint i = 0; i < samples->all->len; i++) {
    Sample *sample = sample_at(samples, i);
    FlowWorkspace *work = flow_work_begin_part(outer);
    const FlowArrays *own = flow_work_end_part(outer, work, take(samples, sample, work, ended));
    for (guint j = 0; j < own->count; j++)
      flow_arrays_share(results, n_words + g_array_index(sample->statistics, guint, j), &own->at[j]);
  }
  results->rows = outer->error ? 0 : ended->count;
  return results;
}

/* Values that are kept elsewhere */

guint flow_samples_count(const FlowSamples *samples) {
  return samples->all->len;
}

gboolean flow_samples_are_distinct(const FlowSamples *samples, guint index) {
  return sample_at(samples, index)->is_distinct;
}

gint64 flow_samples_count_values(const FlowSamples *samples, guint index) {
  return flow_parts_count_rows(sample_at(samples, index)->parts);
}

FlowArrays *flow_samples_take_out(FlowSamples *samples, FlowWorkspace *work, guint index) {
  Sample *sample = sample_at(samples, index);
  const FlowArrays *all =
      flow_work_concatenate(work, (const FlowArrays *const *)sample->parts->pdata, sample->parts->len);
  g_ptr_array_set_size(sample->parts, 0);
  sample->sifted_rows = 0;
  return flow_work_store(work, all->rows, read_words(work, all), all->count);
}

void flow_samples_put_back(FlowSamples *samples, FlowWorkspace *work, guint index, gint64 rows, FlowRef value,
                           const FlowRef *tags) {
  add_rows(samples, sample_at(samples, index), work, rows, flow_build_bool(work->builder, TRUE), tags, value);
}

/* For keepers */

static void list_array(const FlowSamples *samples, Sample *sample, FlowWorkspace *work, guint array, GArray *held) {
  settle(samples, sample, work);
  for (guint i = 0; i < sample->parts->len; i++)
    flow_keeper_hold(held, sample->parts->pdata[i], array);
}

gboolean flow_samples_list_values(FlowSamples *samples, FlowWorkspace *work, guint word, GArray *held) {
  const FlowReduction *reduction = flow_aggregation_reduction(samples->aggregation);
  guint first = flow_reduction_word(reduction, reduction->n_folds);
  if (word >= first)
    list_array(samples, find_sample(samples, flow_aggregation_statistic(samples->aggregation, word - first)), work, 0,
               held);
  return word >= first;
}

void flow_samples_list_tag(FlowSamples *samples, FlowWorkspace *work, guint tag, GArray *held) {
  for (guint i = 0; i < samples->all->len; i++)
    list_array(samples, sample_at(samples, i), work, 1 + tag, held);
}
