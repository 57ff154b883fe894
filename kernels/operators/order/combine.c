#include "kernels/operators/order/combine.h"

#include "kernels/operators/keys.h"

static FlowRef add(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_ADD, a, b);
}

static FlowRef subtract(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_SUBTRACT, a, b);
}

static FlowRef multiply(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_MULTIPLY, a, b);
}

/* These two take and give f64s. */

static void combine_sums(FlowBuilder *builder, FlowFold fold, const FlowRef *a, const FlowRef *b, FlowRef *result) {
  result[0] = add(builder, a[0], b[0]);
  if (fold != FLOW_FOLD_PRECISE_SUM)
    return;
  FlowRef part = subtract(builder, result[0], a[0]);
  FlowRef error =
      add(builder, subtract(builder, a[0], subtract(builder, result[0], part)), subtract(builder, b[0], part));
  result[1] = add(builder, add(builder, a[1], b[1]), error);
}

static void combine_moments(FlowBuilder *builder, const FlowRef *a, const FlowRef *b, FlowRef *result) {
  FlowRef count = add(builder, a[0], b[0]);
  FlowRef gap = add(builder, subtract(builder, b[1], a[1]), subtract(builder, b[2], a[2]));
  FlowRef step = multiply(builder, gap, flow_build_binary(builder, FLOW_OP_DIVIDE, b[0], count));
  FlowRef both[] = {count, a[1], add(builder, a[2], step),
                    add(builder, add(builder, a[3], b[3]), multiply(builder, multiply(builder, gap, step), a[0]))};
  FlowRef has_a = flow_build_cast(builder, FLOW_TYPE_BOOL, a[0]);
  FlowRef has_b = flow_build_cast(builder, FLOW_TYPE_BOOL, b[0]);
  for (gsize word = 0; word < G_N_ELEMENTS(both); word++)
    result[word] = flow_build_if(builder, has_b, flow_build_if(builder, has_a, both[word], b[word]), a[word]);
}

static void combine_floats(FlowBuilder *builder, FlowFold fold, const FlowRef *a, const FlowRef *b, FlowRef *result) {
  FlowRef numbers[2][FLOW_FOLD_MOST_WORDS] = {0};
  for (int word = 0; word < flow_fold_words(fold); word++) {
    numbers[0][word] = flow_build_from_bits(builder, FLOW_TYPE_F64, a[word]);
    numbers[1][word] = flow_build_from_bits(builder, FLOW_TYPE_F64, b[word]);
  }
  if (fold == FLOW_FOLD_MOMENTS)
    combine_moments(builder, numbers[0], numbers[1], result);
  else
    combine_sums(builder, fold, numbers[0], numbers[1], result);
  for (int word = 0; word < flow_fold_words(fold); word++)
    result[word] = flow_build_bits(builder, result[word]);
}

static void combine_picks(FlowBuilder *builder, const FlowRef *a, const FlowRef *b, FlowRef *result) {
  FlowRef wins = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_EQUAL, a[0], b[0]),
                               flow_build_binary(builder, FLOW_OP_LESS, a[1], b[1]),
                               flow_build_binary(builder, FLOW_OP_LESS, a[0], b[0]));
  for (int word = 0; word < flow_fold_words(FLOW_FOLD_PICK); word++)
    result[word] = flow_build_if(builder, wins, b[word], a[word]);
}

FlowRef *flow_work_combine(FlowWorkspace *work, const FlowReduction *reduction, const FlowRef *a, const FlowRef *b) {
  FlowBuilder *builder = work->builder;
  FlowRef *result = flow_work_refs(work, flow_reduction_word(reduction, reduction->n_folds));
  for (guint i = 0, word = 0; i < reduction->n_folds; word += (guint)flow_fold_words(reduction->folds[i++])) {
    FlowFold fold = reduction->folds[i];
    if (fold == FLOW_FOLD_ADD || fold == FLOW_FOLD_MAXIMUM)
      result[word] =
          flow_build_binary(builder, fold == FLOW_FOLD_ADD ? FLOW_OP_ADD : FLOW_OP_MAXIMUM, a[word], b[word]);
    else if (fold == FLOW_FOLD_PICK)
      combine_picks(builder, a + word, b + word, result + word);
    else
      combine_floats(builder, fold, a + word, b + word, result + word);
  }
  return result;
}
