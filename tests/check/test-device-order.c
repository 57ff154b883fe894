/* Work that a device may still be doing when the host goes on, and memory that is used again meanwhile. */
#include "tests/check/device-rig.h"

GST_START_TEST(an_upload_longer_than_all_the_pinned_buffers) {
  enum { WORDS = 6 << 20 };
  g_autoptr(Rig) rig = rig_new();
  g_autofree guint64 *words = g_new(guint64, WORDS);
  for (gsize index = 0; index < WORDS; index++)
    words[index] = index;
  g_autoptr(FlowStorage) storage = rig->backend->upload(rig->stream, words, WORDS * sizeof *words, NULL);
  g_autofree guint64 *copy = rig_download(rig, storage, WORDS * sizeof *words);
  ck_assert(memcmp(copy, words, WORDS * sizeof *words) == 0);
}
GST_END_TEST

/* Stores the index on the rig's stream, with no wait, and gives it as a column. */
static FlowRef store_index(Rig *rig, gint64 rows) {
  rig_clear_roots(rig);
  rig_add_root(rig, flow_build_index(rig->builder));
  g_auto(FlowView) view = {0};
  rig_view(rig, 0, rows, &view);
  FlowOutput output = {0};
  ck_assert(rig->backend->evaluate(rig->stream, &view, &(FlowEvaluation){.outputs = &output}, NULL));
  FlowBinding binding = {.storage = output.storage, .stride = sizeof(gint64), .length = rows};
  g_array_append_val(rig->bindings, binding);
  return flow_build_leaf(rig->builder, FLOW_OP_COLUMN, FLOW_TYPE_I64, rig->bindings->len - 1);
}

/* A launch of a reduction may overlap the one before it, but not if that writes its input. */
GST_START_TEST(a_reduction_of_what_its_stream_has_just_stored) {
  enum { ROWS = 50000, TURNS = 4 };
  static const FlowFold add = FLOW_FOLD_ADD;
  g_autoptr(Rig) rig = rig_new();
  FlowReducer *reducer = rig->backend->reducer_new(rig->stream, &(FlowReduction){0, 1, &add}, NULL);
  for (guint turn = 0; turn < TURNS; turn++) {
    FlowRef column = store_index(rig, ROWS);
    rig_clear_roots(rig);
    rig_add_root(rig, flow_build_bool(rig->builder, TRUE));
    rig_add_root(rig, column);
    rig_add_root(rig, flow_build_u64(rig->builder, 0));
    rig_reduce(rig, reducer, 0, ROWS, G_MAXINT64);
  }
  FlowRecords records = {0};
  ck_assert(rig->backend->reducer_finish(reducer, &records, NULL));
  rig->backend->reducer_free(reducer);
  g_autoptr(FlowStorage) storage = records.storage;
  g_autofree gint64 *total = rig_download(rig, storage, sizeof *total);
  ck_assert_int_eq(*total, (gint64)TURNS * ROWS * (ROWS - 1) / 2);
}
GST_END_TEST

/* Its last launch fills the table, and says so in a word of pinned memory, of the kind that compactions use too. */
GST_START_TEST(compactions_after_a_reduction_that_was_given_up) {
  g_autoptr(Rig) abandoned = rig_new();
  g_autoptr(Rig) rig = rig_new();
  FlowRef index = flow_build_cast(abandoned->builder, FLOW_TYPE_U64, flow_build_index(abandoned->builder));
  rig_add_root(abandoned, flow_build_unary(abandoned->builder, FLOW_OP_MIX, index));
  FlowReducer *reducer = abandoned->backend->reducer_new(abandoned->stream, &(FlowReduction){1, 0, NULL}, NULL);
  rig_reduce(abandoned, reducer, 0, rig_scaled(2400000), G_MAXINT64);
  abandoned->backend->reducer_free(reducer);

  rig_set_predicate(rig, rig_random_column(rig, FLOW_TYPE_BOOL, 100, 1));
  for (guint turn = 0; turn < 40; turn++)
    rig_check(rig, 0, 100);
}
GST_END_TEST

static Suite *device_order_suite(void) {
  Suite *suite = suite_create("device-order");
  TCase *order = rig_test_case(suite, "order");
  tcase_add_test(order, an_upload_longer_than_all_the_pinned_buffers);
  tcase_add_test(order, a_reduction_of_what_its_stream_has_just_stored);
  tcase_add_test(order, compactions_after_a_reduction_that_was_given_up);
  return suite;
}

GST_CHECK_MAIN(device_order)
