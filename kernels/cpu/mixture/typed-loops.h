/* A mixture's loops for one type. mixture-loops.c includes this twice, and it undefines what it was given.
 *
 * Lanes are rows. Rows past the patch's end, up to a whole strip, are computed too, and count as dropped. */

typedef Real TYPED(Lanes) __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef Whole TYPED(Mask) __attribute__((vector_size(VECTOR_BYTES), may_alias));
#define Lanes TYPED(Lanes)
#define Mask TYPED(Mask)
#define WIDTH (VECTOR_BYTES / sizeof(Real))
#define LINE (FLOW_PATCH_ROWS / WIDTH) /* vectors from one column or component to the next */
#define SPLAT(value) ((Real)(value) - (Lanes){0})
#define CHOOSE(mask, then, otherwise) ((Lanes)(((mask) & (Mask)(then)) | (~(mask) & (Mask)(otherwise))))
#define EACH_IN_HAND for (gsize hand = 0; hand < HAND; hand++)

static const Real *TYPED(table_of)(const FlowPatch *patch, int component) {
  return (const Real *)(patch->tables + flow_mixture_table_bytes(patch->shape) * component);
}

/* Whitens column i of a hand of vectors, once the columns before it have been. */
FLOW_INLINE void TYPED(whiten)(FlowMixtureShape shape, const Real *table, int i, const Lanes *points,
                               Lanes *restrict centred, Lanes *restrict z) {
  const Real *whitening = table + 2L * shape.columns;
  Lanes own[HAND];
  EACH_IN_HAND own[hand] = points[i * LINE + hand] - table[i];
  EACH_IN_HAND z[hand] = SPLAT(table[shape.columns + i]);
  if (shape.is_full) {
    EACH_IN_HAND centred[(gsize)i * HAND + hand] = own[hand];
    for (int j = 0; j < i; j++)
      EACH_IN_HAND z[hand] =
          MULTIPLY_ADD(SPLAT(whitening[flow_matrix_place(shape, i, j)]), centred[(gsize)j * HAND + hand], z[hand]);
  }
  EACH_IN_HAND z[hand] = MULTIPLY_ADD(SPLAT(whitening[flow_matrix_place(shape, i, i)]), own[hand], z[hand]);
}

/* The logs of one component's weighted densities. */
static void TYPED(find_terms)(const FlowPatch *patch, int component, gsize vectors, Lanes *restrict terms) {
  const FlowMixtureShape shape = patch->shape;
  const Real *table = TYPED(table_of)(patch, component);
  const Real peak = table[2 * shape.columns + flow_matrix_size(shape)];
  for (gsize first = 0; first < vectors; first += HAND) {
    Lanes distance[HAND] = {0};
    for (int i = 0; i < shape.columns; i++) {
      Lanes z[HAND];
      TYPED(whiten)(shape, table, i, (const Lanes *)patch->points + first, patch->centred, z);
      EACH_IN_HAND distance[hand] = MULTIPLY_ADD(z[hand], z[hand], distance[hand]);
    }
    EACH_IN_HAND terms[first + hand] =
        peak - (Real)0.5 * CHOOSE(distance[hand] < GREATEST, distance[hand], SPLAT(GREATEST));
  }
}

/* Copies the points, and sets `scale` to whether each row is usable. */
static void TYPED(take_points)(FlowPatch *patch, const FlowVector *roots, gsize first, gsize rows) {
  gsize padded = flow_whole_strips(rows);
  Lanes zeros[LINE] = {0};
  for (int i = 0; i < patch->shape.columns; i++) {
    Lanes *column = (Lanes *)patch->points + i * LINE;
    for (gsize row = 0; row < padded; row += FLOW_STRIP_ROWS)
      memcpy((Real *)column + row, FLOW_VECTOR_AT(Real, roots[1 + i], first + row), FLOW_STRIP_ROWS * sizeof(Real));
    for (gsize vector = 0; vector < padded / WIDTH; vector++)
      zeros[vector] += column[vector] * 0;
  }
  flow_bool passes[FLOW_PATCH_ROWS] = {0};
  for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS)
    memcpy(passes + row, FLOW_VECTOR_AT(flow_bool, roots[0], first + row), MIN(rows - row, FLOW_STRIP_ROWS));
  Real *restrict scale = patch->scale;
  guint passing = 0;
  guint usable = 0;
  for (gsize row = 0; row < padded; row++) {
    guint is_usable = passes[row] & (((const Real *)zeros)[row] == 0);
    scale[row] = is_usable ? 1 : 0;
    passing += passes[row];
    usable += is_usable;
  }
  patch->rows = rows;
  patch->usable = usable;
  patch->unusable = passing - usable;
}

static void TYPED(apply)(const FlowPatch *patch, FlowOp op, Lanes *target, const Lanes *operand, gsize vectors) {
  FlowVector vector = flow_vector_varying(operand);
  patch->loops->operations[op][TYPE](target, &vector, vectors * WIDTH);
}

/* Turns the terms into parts, and adds those up. The maths library is slow on results that underflow. */
static void TYPED(find_parts)(const FlowPatch *patch, const Lanes *greatest, gsize vectors, Lanes *restrict totals) {
  const Lanes least = SPLAT(FLOW_MIXTURE_LEAST_LOG_SHARE);
  for (int component = 0; component < patch->shape.components; component++) {
    Lanes *parts = (Lanes *)patch->parts + component * LINE;
    Lanes logs[LINE];
    for (gsize vector = 0; vector < vectors; vector++) {
      Lanes relative = parts[vector] - greatest[vector];
      logs[vector] = CHOOSE(relative > least, relative, least);
    }
    TYPED(apply)(patch, FLOW_OP_EXP, parts, logs, vectors);
    for (gsize vector = 0; vector < vectors; vector++) {
      parts[vector] = CHOOSE(logs[vector] > least, parts[vector], SPLAT(0));
      totals[vector] += parts[vector];
    }
  }
}

static void TYPED(score)(FlowPatch *patch, const FlowVector *roots, gsize first, gsize rows) {
  TYPED(take_points)(patch, roots, first, rows);
  gsize vectors = flow_whole_strips(rows) / WIDTH;
  Lanes greatest[LINE];
  Lanes likeliest[LINE] = {0};
  for (gsize vector = 0; vector < LINE; vector++)
    greatest[vector] = SPLAT(-GREATEST);
  for (int component = 0; component < patch->shape.components; component++) {
    Lanes *terms = (Lanes *)patch->parts + component * LINE;
    TYPED(find_terms)(patch, component, vectors, terms);
    for (gsize vector = 0; vector < vectors; vector++) {
      Mask is_greater = terms[vector] > greatest[vector];
      greatest[vector] = CHOOSE(is_greater, terms[vector], greatest[vector]);
      likeliest[vector] = CHOOSE(is_greater, SPLAT(component), likeliest[vector]);
    }
  }
  Lanes totals[LINE] = {0};
  Lanes *scale = patch->scale;
  Lanes *log_densities = patch->log_densities;
  TYPED(find_parts)(patch, greatest, vectors, totals);
  TYPED(apply)(patch, FLOW_OP_LOG, log_densities, totals, vectors);
  for (gsize vector = 0; vector < vectors; vector++) {
    Mask is_usable = scale[vector] > 0;
    log_densities[vector] = CHOOSE(is_usable, log_densities[vector] + greatest[vector], SPLAT(NAN));
    likeliest[vector] = CHOOSE(is_usable, likeliest[vector], SPLAT(-1));
    scale[vector] /= totals[vector];
  }
  for (gsize row = 0; row < rows; row++)
    patch->components[row] = (flow_i32)((const Real *)likeliest)[row];
}

/* By halves, which takes fewer steps than lane after lane. */
FLOW_INLINE double TYPED(add_lanes)(const Lanes *hands) {
  typedef Real Quad __attribute__((vector_size(16), may_alias));
  Lanes all = (hands[0] + hands[1]) + (hands[2] + hands[3]);
  Quad quads[VECTOR_BYTES / 16];
  memcpy(quads, &all, sizeof all);
  for (gsize quad = 1; quad < G_N_ELEMENTS(quads); quad++)
    quads[0] += quads[quad];
  Real halves[2] = {0};
  for (gsize lane = 0; lane < 16 / sizeof(Real); lane++)
    halves[lane % 2] += quads[0][lane];
  return halves[0] + halves[1];
}

FLOW_INLINE double TYPED(add_products)(const Lanes *left, const Lanes *right, gsize vectors) {
  Lanes totals[HAND] = {0};
  for (gsize first = 0; first < vectors; first += HAND)
    EACH_IN_HAND totals[hand] = MULTIPLY_ADD(left[first + hand], right[first + hand], totals[hand]);
  return TYPED(add_lanes)(totals);
}

/* Moves the rows that have a part to the front, and their points to `whitened`. Returns the vectors that they fill. */
static gsize TYPED(gather)(const FlowPatch *patch, Real *parts) {
  guint16 places[FLOW_PATCH_ROWS + 1] = {0};
  gsize count = 0;
  for (gsize row = 0; row < patch->rows; row++) {
    places[count] = (guint16)row;
    count += parts[row] > 0;
  }
  gsize padded = (count + HAND * WIDTH - 1) / (HAND * WIDTH) * (HAND * WIDTH);
  for (gsize row = 0; row < padded; row++)
    parts[row] = row < count ? parts[places[row]] : 0;
  for (gsize line = 0; line < (gsize)patch->shape.columns * FLOW_PATCH_ROWS; line += FLOW_PATCH_ROWS)
    for (gsize row = 0; row < padded; row++)
      ((Real *)patch->whitened)[line + row] = ((const Real *)patch->points)[line + places[row]];
  return padded / WIDTH;
}

/* `points` may be the patch's `whitened`. A row with no part is made 0, since it may not be finite. */
static void TYPED(whiten_all)(const FlowPatch *patch, int component, const Lanes *points, const Lanes *parts,
                              gsize vectors) {
  const FlowMixtureShape shape = patch->shape;
  const Real *table = TYPED(table_of)(patch, component);
  Lanes *whitened = patch->whitened;
  for (gsize first = 0; first < vectors; first += HAND) {
    Mask has_part[HAND];
    EACH_IN_HAND has_part[hand] = parts[first + hand] > 0;
    for (int i = 0; i < shape.columns; i++) {
      Lanes z[HAND];
      TYPED(whiten)(shape, table, i, points + first, patch->centred, z);
      EACH_IN_HAND whitened[i * LINE + first + hand] = (Lanes)(has_part[hand] & (Mask)z[hand]);
    }
  }
}

static void TYPED(add_component)(const FlowPatch *patch, int component, double *sums) {
  const FlowMixtureShape shape = patch->shape;
  Lanes *parts = (Lanes *)patch->parts + component * LINE;
  gsize vectors = flow_whole_strips(patch->rows) / WIDTH;
  Lanes shares[HAND] = {0};
  Mask counts = {0};
  for (gsize first = 0; first < vectors; first += HAND)
    EACH_IN_HAND {
      parts[first + hand] *= ((const Lanes *)patch->scale)[first + hand];
      shares[hand] += parts[first + hand];
      counts -= parts[first + hand] > 0;
    }
  sums[FLOW_SUM_SHARE] += TYPED(add_lanes)(shares);
  gsize count = 0;
  for (gsize lane = 0; lane < WIDTH; lane++)
    count += (gsize)counts[lane];
  if (count == 0)
    return;

  /* Gathering a row costs about as much as 16 products for each column. */
  gboolean gathers = count * 16 * shape.columns < (patch->rows - count) * flow_matrix_size(shape);
  vectors = gathers ? TYPED(gather)(patch, (Real *)parts) : vectors;
  TYPED(whiten_all)(patch, component, gathers ? patch->whitened : patch->points, parts, vectors);
  const Lanes *z = patch->whitened;
  for (int i = 0; i < shape.columns; i++) {
    Lanes weighted[LINE];
    Lanes totals[HAND] = {0};
    for (gsize first = 0; first < vectors; first += HAND)
      EACH_IN_HAND totals[hand] += weighted[first + hand] = parts[first + hand] * z[i * LINE + first + hand];
    sums[FLOW_SUM_FIRST + i] += TYPED(add_lanes)(totals);
    for (int j = flow_matrix_start(shape, i); j <= i; j++)
      sums[FLOW_SUM_FIRST + shape.columns + flow_matrix_place(shape, i, j)] +=
          TYPED(add_products)(weighted, z + j * LINE, vectors);
  }
}

static double TYPED(add)(FlowPatch *patch, double *sums) {
  for (int component = 0; component < patch->shape.components; component++)
    TYPED(add_component)(patch, component, sums + flow_mixture_count_sums(patch->shape) * component);
  const Real *log_densities = patch->log_densities;
  double total = 0;
  for (gsize row = 0; row < patch->rows; row++)
    total += patch->components[row] < 0 ? 0 : log_densities[row];
  return total;
}

#undef EACH_IN_HAND
#undef CHOOSE
#undef SPLAT
#undef LINE
#undef WIDTH
#undef Mask
#undef Lanes
#undef TYPED
#undef PACKED
#undef GREATEST
#undef TYPE
#undef Whole
#undef Real
