/* A Gaussian mixture as it lies on a device, and the M step of its fit. Compiled as C, and as CUDA C++.
 *
 * A point x is never used as it is, but whitened for each component: z = W (x - centre) + offset. W is the inverse of
 * the covariance's Cholesky factor, the centre is the mean rounded to the points' type, and the offset makes up for
 * that rounding. So the E step adds numbers of about 1, wherever a component lies and however narrow it is. The M step
 * takes the sums back to the points' own units, in f64. */
#ifndef FLOW_GAUSSIANS_H
#define FLOW_GAUSSIANS_H

#include "common/expr/scalar.h"

enum { FLOW_MIXTURE_MOST_COLUMNS = 64, FLOW_MIXTURE_MOST_COMPONENTS = 1024 };

/* A row adds nothing to a component that has less of it than e to this power, which is about 2^-64. */
#define FLOW_MIXTURE_LEAST_LOG_SHARE (-44)

typedef struct {
  int columns, components;
  int is_full; /* a matrix is its lower triangle, row by row; else only its diagonal */
  int is_f64;  /* points, tables and densities are f64s; else f32s */
} FlowMixtureShape;

/* How an update moves the model. */
typedef struct {
  flow_f64 regularization;
  flow_f64 tolerance;
  flow_i64 step_rows;         /* 0 for plain EM; else it is stepwise, with mini-batches of this many rows */
  flow_f64 decay, least_rate; /* stepwise */
  int only_measures;
} FlowMixtureRule;

typedef struct {
  flow_i64 updates;
  flow_i64 rows;                   /* that the model has been fitted to */
  flow_i64 used;                   /* rows in the last update */
  flow_f64 log_likelihood, change; /* their mean, before that update; and its rise since the update before */
  flow_i64 has_converged;          /* after which updates do nothing */
} FlowMixtureProgress;

enum { FLOW_MIXTURE_SOUND, FLOW_MIXTURE_SINGULAR, FLOW_MIXTURE_OVERFLOWED };

typedef struct {
  FlowMixtureProgress progress;
  flow_u64 unusable; /* rows that were scored and had a value that is not finite */
  flow_u64 health;   /* the worst that an update has left a component in */
} FlowMixtureReport;

/* The state is this, then each component's parameters, then each one's Cholesky factor, then each one's table. */
typedef struct {
  FlowMixtureReport report;
  FlowMixtureProgress before; /* a copy for the blocks of a kernel to read while one of them writes the report */
} FlowMixtureHead;

/* A component's parameters, as f64s. The covariance follows the mean. */
enum { FLOW_PARAMETER_WEIGHT, FLOW_PARAMETER_MEAN };
/* A component's sums, as f64s. The first two are the same for all. The sums of z z' follow those of z. */
enum { FLOW_SUM_ROWS, FLOW_SUM_LOG_DENSITY, FLOW_SUM_SHARE, FLOW_SUM_FIRST };

FLOW_INLINE int flow_matrix_size(FlowMixtureShape shape) {
  return shape.is_full ? shape.columns * (shape.columns + 1) / 2 : shape.columns;
}

/* A row of a matrix has the columns from this one to its own. */
FLOW_INLINE int flow_matrix_start(FlowMixtureShape shape, int row) {
  return shape.is_full ? 0 : row;
}

FLOW_INLINE int flow_matrix_place(FlowMixtureShape shape, int row, int column) {
  return shape.is_full ? row * (row + 1) / 2 + column : row;
}

FLOW_INLINE flow_i64 flow_mixture_count_parameters(FlowMixtureShape shape) {
  return FLOW_PARAMETER_MEAN + shape.columns + flow_matrix_size(shape);
}

FLOW_INLINE flow_i64 flow_mixture_count_sums(FlowMixtureShape shape) {
  return FLOW_SUM_FIRST + shape.columns + flow_matrix_size(shape);
}

FLOW_INLINE flow_i64 flow_mixture_value_bytes(FlowMixtureShape shape) {
  return shape.is_f64 ? 8 : 4;
}

/* A table has the centre, the offset, W, and the log of the weighted density at the mean. */
FLOW_INLINE flow_i64 flow_mixture_table_bytes(FlowMixtureShape shape) {
  return ((2 * shape.columns + flow_matrix_size(shape) + 1) * flow_mixture_value_bytes(shape) + 15) / 16 * 16;
}

/* These three give places in the state, in bytes. */
FLOW_INLINE flow_i64 flow_mixture_parameters_at(FlowMixtureShape shape, int component) {
  return (flow_i64)sizeof(FlowMixtureHead) + 8 * flow_mixture_count_parameters(shape) * component;
}

FLOW_INLINE flow_i64 flow_mixture_factor_at(FlowMixtureShape shape, int component) {
  return flow_mixture_parameters_at(shape, shape.components) + 8LL * flow_matrix_size(shape) * component;
}

FLOW_INLINE flow_i64 flow_mixture_table_at(FlowMixtureShape shape, int component) {
  return (flow_mixture_factor_at(shape, shape.components) + 15) / 16 * 16 + flow_mixture_table_bytes(shape) * component;
}

enum { FLOW_MIXTURE_MOST_MATRIX = FLOW_MIXTURE_MOST_COLUMNS * (FLOW_MIXTURE_MOST_COLUMNS + 1) / 2 };

typedef struct {
  flow_f64 matrix[FLOW_MIXTURE_MOST_MATRIX];
  flow_f64 shift[FLOW_MIXTURE_MOST_COLUMNS];
} FlowGaussianScratch;

/* One component, and the team that works on it: all the threads of a block, or one of the host. */
typedef struct {
  FlowMixtureShape shape;
  flow_f64 *weight, *mean, *covariance, *factor;
  void *table;
  FlowGaussianScratch *scratch;
  int member, members;
} FlowGaussian;

#ifdef __CUDACC_RTC__
#define FLOW_TEAM_MEET() __syncthreads()
#else
#define FLOW_TEAM_MEET() ((void)0)
#endif

FLOW_INLINE FlowGaussian flow_gaussian_at(FlowMixtureShape shape, char *state, int component,
                                          FlowGaussianScratch *scratch, int member, int members) {
  flow_f64 *parameters = (flow_f64 *)(state + flow_mixture_parameters_at(shape, component));
  FlowGaussian gaussian = {shape,
                           parameters + FLOW_PARAMETER_WEIGHT,
                           parameters + FLOW_PARAMETER_MEAN,
                           parameters + FLOW_PARAMETER_MEAN + shape.columns,
                           (flow_f64 *)(state + flow_mixture_factor_at(shape, component)),
                           state + flow_mixture_table_at(shape, component),
                           scratch,
                           member,
                           members};
  return gaussian;
}

/* Cholesky's method. It fails, for the whole team, unless the covariance is positive definite beyond rounding. */
FLOW_INLINE flow_bool flow_gaussian_factorise(const FlowGaussian *self) {
  const FlowMixtureShape shape = self->shape;
  for (int j = 0; j < shape.columns; j++) {
    const flow_f64 variance = self->covariance[flow_matrix_place(shape, j, j)];
    flow_f64 pivot = variance;
    for (int k = flow_matrix_start(shape, j); k < j; k++)
      pivot -= self->factor[flow_matrix_place(shape, j, k)] * self->factor[flow_matrix_place(shape, j, k)];
    if (!(pivot > 0x1p-48 * variance))
      return 0;
    const flow_f64 root = sqrt(pivot);
    for (int i = j + self->member; i < (shape.is_full ? shape.columns : j + 1); i += self->members) {
      flow_f64 rest = self->covariance[flow_matrix_place(shape, i, j)];
      for (int k = flow_matrix_start(shape, j); k < j; k++)
        rest -= self->factor[flow_matrix_place(shape, i, k)] * self->factor[flow_matrix_place(shape, j, k)];
      self->factor[flow_matrix_place(shape, i, j)] = i == j ? root : rest / root;
    }
    FLOW_TEAM_MEET();
  }
  return 1;
}

FLOW_INLINE void flow_gaussian_invert_factor(const FlowGaussian *self, flow_f64 *inverse) {
  const FlowMixtureShape shape = self->shape;
  for (int j = self->member; j < shape.columns; j += self->members)
    for (int i = j; i < (shape.is_full ? shape.columns : j + 1); i++) {
      flow_f64 rest = i == j;
      for (int k = j; k < i; k++)
        rest -= self->factor[flow_matrix_place(shape, i, k)] * inverse[flow_matrix_place(shape, k, j)];
      inverse[flow_matrix_place(shape, i, j)] = rest / self->factor[flow_matrix_place(shape, i, i)];
    }
  FLOW_TEAM_MEET();
}

FLOW_INLINE flow_f64 flow_gaussian_round(const FlowGaussian *self, flow_f64 value) {
  return self->shape.is_f64 ? value : (flow_f32)value;
}

/* Returns whether the table's type can hold it. */
FLOW_INLINE flow_bool flow_gaussian_put(const FlowGaussian *self, int place, flow_f64 value) {
  if (self->shape.is_f64)
    ((flow_f64 *)self->table)[place] = value;
  else
    ((flow_f32 *)self->table)[place] = (flow_f32)value;
  return flow_gaussian_round(self, value) * 0 == 0;
}

/* Fills the table from the parameters and the factor. Returns the health of this member's share of it. */
FLOW_INLINE int flow_gaussian_tabulate(const FlowGaussian *self) {
  const FlowMixtureShape shape = self->shape;
  flow_f64 *inverse = self->scratch->matrix;
  flow_gaussian_invert_factor(self, inverse);
  flow_bool is_in_range = 1;
  flow_bool is_broad_enough = 1;
  for (int i = self->member; i < shape.columns; i += self->members) {
    flow_f64 offset = 0;
    for (int j = flow_matrix_start(shape, i); j <= i; j++) {
      const int place = flow_matrix_place(shape, i, j);
      offset += inverse[place] * (flow_gaussian_round(self, self->mean[j]) - self->mean[j]);
      is_broad_enough &= flow_gaussian_put(self, 2 * shape.columns + place, inverse[place]);
    }
    is_in_range &= flow_gaussian_put(self, i, self->mean[i]);
    is_broad_enough &= flow_gaussian_put(self, shape.columns + i, offset);
  }
  if (self->member == 0) {
    const flow_f64 half_log_two_pi = 0.918938533204672741780;
    flow_f64 peak = log(fmax(*self->weight, 0x1p-1000));
    for (int i = 0; i < shape.columns; i++)
      peak -= half_log_two_pi + log(self->factor[flow_matrix_place(shape, i, i)]);
    flow_gaussian_put(self, 2 * shape.columns + flow_matrix_size(shape), peak);
  }
  return !is_in_range ? FLOW_MIXTURE_OVERFLOWED : is_broad_enough ? FLOW_MIXTURE_SOUND : FLOW_MIXTURE_SINGULAR;
}

/* Moves row i of the mean and the covariance by `pull`, from 0 to 1, towards those of the summed rows. Whitened, the
 * old covariance is the identity and the new one is A. So in the points' units it is L A L', for the old factor L. */
FLOW_INLINE void flow_gaussian_move_row(const FlowGaussian *self, const flow_f64 *sums, flow_f64 pull,
                                        flow_f64 regularization, int i) {
  const FlowMixtureShape shape = self->shape;
  const flow_f64 *first = sums + FLOW_SUM_FIRST;
  const flow_f64 *second = first + shape.columns;
  const flow_f64 scale = pull / sums[FLOW_SUM_SHARE];
  const int start = flow_matrix_start(shape, i);
  flow_f64 *product = self->scratch->matrix;
  flow_f64 shift = 0;
  for (int j = start; j <= i; j++) {
    flow_f64 total = 0;
    for (int k = start; k <= i; k++) {
      const flow_f64 moment = second[k < j ? flow_matrix_place(shape, j, k) : flow_matrix_place(shape, k, j)];
      const flow_f64 whitened = (k == j ? 1 - pull : 0) + scale * moment - scale * first[k] * (scale * first[j]);
      total += self->factor[flow_matrix_place(shape, i, k)] * whitened;
    }
    product[flow_matrix_place(shape, i, j)] = total;
    shift += self->factor[flow_matrix_place(shape, i, j)] * (scale * first[j]);
  }
  for (int j = start; j <= i; j++) {
    flow_f64 total = 0;
    for (int k = start; k <= j; k++)
      total += product[flow_matrix_place(shape, i, k)] * self->factor[flow_matrix_place(shape, j, k)];
    self->covariance[flow_matrix_place(shape, i, j)] = total;
  }
  /* A mean that jumps by thousands of deviations leaves its variance to rounding. That had better be too broad, since
   * the component then keeps its rows, and the next update is exact. */
  const flow_f64 rounding = (shape.is_f64 ? 0x1p-51 : 0x1p-22) * shift * shift;
  self->covariance[flow_matrix_place(shape, i, i)] += pull * regularization + rounding;
  self->mean[i] += shift;
  self->scratch->shift[i] = shift;
}

/* Columns that depend on each other can round to a covariance that is not positive definite. Its diagonal is then
 * raised by the least part of itself that helps. */
FLOW_INLINE int flow_gaussian_refactorise(const FlowGaussian *self) {
  const FlowMixtureShape shape = self->shape;
  for (int attempt = 0; !flow_gaussian_factorise(self); attempt++) {
    flow_f64 trace = 0;
    for (int i = 0; i < shape.columns; i++)
      trace += self->covariance[flow_matrix_place(shape, i, i)];
    if (trace * 0 != 0 || attempt == 14)
      return trace * 0 != 0 ? FLOW_MIXTURE_OVERFLOWED : FLOW_MIXTURE_SINGULAR;
    FLOW_TEAM_MEET();
    const flow_f64 ridge = 0x1p-45 * (flow_f64)(1LL << 3 * attempt);
    for (int i = self->member; i < shape.columns; i += self->members) {
      flow_f64 *variance = &self->covariance[flow_matrix_place(shape, i, i)];
      *variance += ridge * (fabs(*variance) + self->scratch->shift[i] * self->scratch->shift[i]);
    }
    FLOW_TEAM_MEET();
  }
  return FLOW_MIXTURE_SOUND;
}

/* How much of the model an update replaces. A short mini-batch counts for less. */
FLOW_INLINE flow_f64 flow_mixture_rate(const FlowMixtureRule *rule, const FlowMixtureProgress *before, flow_f64 used) {
  if (rule->step_rows == 0)
    return 1;
  const flow_f64 steps = ((flow_f64)before->rows + used) / (flow_f64)rule->step_rows;
  const flow_f64 rate = used / (flow_f64)rule->step_rows * fmax(pow(steps, -rule->decay), rule->least_rate);
  return rate < 1 ? rate : 1;
}

/* The M step for one component. Returns the health that this member has seen. */
FLOW_INLINE int flow_gaussian_update(const FlowGaussian *self, const flow_f64 *sums, const FlowMixtureRule *rule,
                                     const FlowMixtureProgress *before) {
  if (sums[FLOW_SUM_ROWS] == 0 || rule->only_measures)
    return FLOW_MIXTURE_SOUND;
  /* As in scikit-learn, so that no weight is 0. A component with no more than this stays where it is. */
  const flow_f64 least_share = 10 * 0x1p-52;
  const flow_f64 rate = flow_mixture_rate(rule, before, sums[FLOW_SUM_ROWS]);
  const flow_f64 gain = rate * (sums[FLOW_SUM_SHARE] + least_share) / sums[FLOW_SUM_ROWS];
  const flow_f64 weight = (1 - rate) * *self->weight + gain;
  const flow_bool moves = sums[FLOW_SUM_SHARE] > least_share;
  for (int i = self->member; moves && i < self->shape.columns; i += self->members)
    flow_gaussian_move_row(self, sums, gain / weight, rule->regularization, i);
  FLOW_TEAM_MEET();
  if (self->member == 0)
    *self->weight = weight;
  const int health = moves ? flow_gaussian_refactorise(self) : FLOW_MIXTURE_SOUND;
  return health == FLOW_MIXTURE_SOUND ? flow_gaussian_tabulate(self) : health;
}

/* `sums` are any component's. */
FLOW_INLINE FlowMixtureProgress flow_mixture_advance(FlowMixtureProgress progress, const flow_f64 *sums,
                                                     const FlowMixtureRule *rule) {
  progress.updates++;
  progress.used = (flow_i64)sums[FLOW_SUM_ROWS];
  if (progress.used == 0)
    return progress;
  const flow_f64 log_likelihood = sums[FLOW_SUM_LOG_DENSITY] / sums[FLOW_SUM_ROWS];
  progress.change = log_likelihood - progress.log_likelihood;
  progress.log_likelihood = log_likelihood;
  progress.has_converged = fabs(progress.change) < rule->tolerance;
  if (!rule->only_measures)
    progress.rows = progress.used + (rule->step_rows ? progress.rows : 0);
  return progress;
}

#endif
