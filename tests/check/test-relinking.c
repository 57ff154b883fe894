/* Adding and removing elements with pad probes, while rows flow. */
#include "tests/check/helpers.h"

#define PATIENCE (120 * G_TIME_SPAN_SECOND)

/* The source gives x from 0, in buffers of BATCH_ROWS. Each round has an element in for some of them. */
enum { BATCH_ROWS = 3, ROUNDS = 3, BUFFERS_A_STEP = 2, ROWS = BATCH_ROWS * BUFFERS_A_STEP * (2 * ROUNDS + 1) };

typedef struct {
  GstElement *pipeline;
  GstPad *upstream, *downstream; /* between which elements come and go */
  GstPadProbeType probe_type;
  GstElement *guest;
  GAsyncQueue *permits, *arrivals, *signals;
  GString *rows; /* that reached `out` */
} Rig;

static void await(GAsyncQueue *queue) {
  fail_unless(g_async_queue_timeout_pop(queue, PATIENCE) != NULL, "the pipeline hangs");
}

static void send(GAsyncQueue *queue) {
  g_async_queue_push(queue, queue);
}

static GstPad *find_pad(GstElement *bin, const char *element, const char *pad) {
  g_autoptr(GstElement) found = gst_bin_get_by_name(GST_BIN(bin), element);
  return gst_element_get_static_pad(found, pad);
}

/* The test lets buffers and the end go one by one, so it knows which rows an element has had. */
static GstPadProbeReturn await_permit(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  if (GST_IS_BUFFER(info->data) || GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
    g_async_queue_pop(rig->permits);
  return GST_PAD_PROBE_OK;
}

/* For whichever sink pad `upstream` is linked to. That pad is busy by now, so an idle probe comes after this buffer. */
static GstPadProbeReturn note_arrival(GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  const Rig *rig = data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  if (peer == rig->upstream)
    send(rig->arrivals);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn collect(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer rows) {
  g_autofree char *text = flow_test_rows(flow_buffer_get_batch(info->data));
  g_string_append(rows, text);
  return GST_PAD_PROBE_OK;
}

/* `middle` has elements named `before` and `after`. */
static void start(Rig *rig, const char *middle, GstPadProbeType probe_type) {
  g_autofree char *description = g_strdup_printf(
      "flowsweepsrc name=source axes=\"x = range(%d)\" batch-rows=%d ! queue ! %s ! fakesink name=out async=false",
      ROWS, BATCH_ROWS, middle);
  GstElement *pipeline = flow_test_parse(description);
  *rig = (Rig){pipeline,
               find_pad(pipeline, "before", "src"),
               find_pad(pipeline, "after", "sink"),
               probe_type,
               .permits = g_async_queue_new(),
               g_async_queue_new(),
               g_async_queue_new(),
               g_string_new(NULL)};
  g_autoptr(GstPad) source = find_pad(pipeline, "source", "src");
  g_autoptr(GstPad) out = find_pad(pipeline, "out", "sink");
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, await_permit, rig, NULL);
  gst_pad_add_probe(rig->downstream, GST_PAD_PROBE_TYPE_BUFFER, note_arrival, rig, NULL);
  gst_pad_add_probe(out, GST_PAD_PROBE_TYPE_BUFFER, collect, rig->rows, NULL);
  fail_if(gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
}

/* The last of them may still be on its way through the elements after `before`. */
static void let_buffers_go(Rig *rig, int count) {
  for (int i = 0; i < count; i++)
    send(rig->permits);
  for (int i = 0; i < count; i++)
    await(rig->arrivals);
}

static char *finish(Rig *rig) {
  send(rig->permits);
  g_autoptr(GstBus) bus = gst_element_get_bus(rig->pipeline);
  g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(bus, PATIENCE * GST_USECOND,
                                                             GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  fail_unless(message != NULL, "the pipeline hangs");
  fail_unless(
      GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS, "unexpected %s",
      GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS ? "" : gst_structure_to_string(gst_message_get_structure(message)));
  gst_element_set_state(rig->pipeline, GST_STATE_NULL);
  gst_object_unref(rig->upstream);
  gst_object_unref(rig->downstream);
  gst_object_unref(rig->pipeline);
  g_async_queue_unref(rig->permits);
  g_async_queue_unref(rig->arrivals);
  g_async_queue_unref(rig->signals);
  return g_string_free(rig->rows, FALSE);
}

static void add_guest(Rig *rig, const char *description) {
  rig->guest = gst_parse_bin_from_description_full(
      description, TRUE, NULL, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS | GST_PARSE_FLAG_PLACE_IN_BIN, NULL);
  g_autoptr(GstPad) sink = gst_element_get_static_pad(rig->guest, "sink");
  gst_pad_add_probe(sink, GST_PAD_PROBE_TYPE_BUFFER, note_arrival, rig, NULL);
  gst_bin_add(GST_BIN(rig->pipeline), rig->guest);
  fail_unless(gst_element_sync_state_with_parent(rig->guest));
}

static void discard_guest(Rig *rig) {
  gst_element_set_state(rig->guest, GST_STATE_NULL);
  gst_bin_remove(GST_BIN(rig->pipeline), g_steal_pointer(&rig->guest));
}

/* In the chain */

static GstPadProbeReturn link_guest(GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  g_autoptr(GstPad) sink = gst_element_get_static_pad(rig->guest, "sink");
  g_autoptr(GstPad) source = gst_element_get_static_pad(rig->guest, "src");
  fail_unless(gst_pad_unlink(pad, rig->downstream));
  assert_equals_int(gst_pad_link(source, rig->downstream), GST_PAD_LINK_OK);
  assert_equals_int(gst_pad_link(pad, sink), GST_PAD_LINK_OK);
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn drop_end(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer signals) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_EOS)
    return GST_PAD_PROBE_OK;
  send(signals);
  return GST_PAD_PROBE_DROP;
}

/* A guest with a queue gives out its last rows on a thread of its own. */
static GstPadProbeReturn drain_and_unlink_guest(GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  g_autoptr(GstPad) sink = gst_element_get_static_pad(rig->guest, "sink");
  g_autoptr(GstPad) source = gst_element_get_static_pad(rig->guest, "src");
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_end, rig->signals, NULL);
  fail_unless(gst_pad_unlink(pad, sink));
  gst_pad_send_event(sink, gst_event_new_eos());
  await(rig->signals);
  discard_guest(rig);
  assert_equals_int(gst_pad_link(pad, rig->downstream), GST_PAD_LINK_OK);
  return GST_PAD_PROBE_REMOVE;
}

typedef struct {
  GstPadProbeCallback callback;
  Rig *rig;
  GAsyncQueue *done;
} Change;

static GstPadProbeReturn make_change(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Change *change = data;
  return change->callback(pad, info, change->rig);
}

static void end_change(gpointer data) {
  send(((Change *)data)->done);
}

/* Makes a change after the buffers so far, and lets some more go. An idle probe is called by itself, on this thread or
 * the streaming one. A blocking one waits for the next buffer. */
static void change_and_go_on(Rig *rig, GstPadProbeCallback callback) {
  g_autoptr(GAsyncQueue) done = g_async_queue_new();
  Change change = {callback, rig, done};
  gboolean is_idle = rig->probe_type == GST_PAD_PROBE_TYPE_IDLE;
  gst_pad_add_probe(rig->upstream, rig->probe_type, make_change, &change, end_change);
  if (is_idle)
    await(done);
  let_buffers_go(rig, BUFFERS_A_STEP);
  if (!is_idle)
    await(done);
}

typedef struct {
  const char *description;
  const char *output; /* for six rows from 0, as the letter 'a' for 0 and so on */
} Guest;

static const Guest guests[] = {
    {"flowmap expr=\"x = x + 1\"", "bcdefg"},
    {"flowmap expr=\"y = 'another column'\" fuse=false", "abcdef"},
    {"flowfilter expr=\"x % 2 == 0\"", "ace"},
    {"flowsort expr=\"x desc\"", "fedcba"},
    {"flowreduce expr=\"x = max(x)\"", "f"},
    {"flowscan expr=\"x = min(x)\"", "aaaaaa"},
    {"flowwindow size=4 idle-timeout=1h expr=\"x = max(x)\"", "df"},
    {"queue ! flowsort expr=\"x desc\" ! queue", "fedcba"},
};

static const char *const middles[] = {
    "flowmap name=before ! flowmap name=after keep=x",
    "queue name=before ! queue name=after ! flowmap keep=x",
};

static const GstPadProbeType probe_types[] = {GST_PAD_PROBE_TYPE_IDLE,
                                              GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER};

static void append_rows(GString *rows, int step, const char *letters) {
  for (; *letters; letters++)
    g_string_append_printf(rows, "%d;", step * BATCH_ROWS * BUFFERS_A_STEP + *letters - 'a');
}

static char *come_and_go(const char *guest, const char *middle, GstPadProbeType probe_type) {
  Rig rig;
  start(&rig, middle, probe_type);
  let_buffers_go(&rig, BUFFERS_A_STEP);
  for (int round = 0; round < ROUNDS; round++) {
    add_guest(&rig, guest);
    change_and_go_on(&rig, link_guest);
    change_and_go_on(&rig, drain_and_unlink_guest);
  }
  return finish(&rig);
}

GST_START_TEST(test_an_element_comes_and_goes) {
  g_autoptr(GString) expected = g_string_new(NULL);
  for (int step = 0; step <= 2 * ROUNDS; step++)
    append_rows(expected, step, step % 2 ? guests[__i__].output : "abcdef");
  for (gsize i = 0; i < G_N_ELEMENTS(middles); i++)
    for (gsize j = 0; j < G_N_ELEMENTS(probe_types); j++)
      assert_new_string(come_and_go(guests[__i__].description, middles[i], probe_types[j]), expected->str);
}
GST_END_TEST

GST_START_TEST(test_the_state_downstream_outlasts_its_neighbours) {
  const char *middle = "flowmap name=before ! flowreduce name=after expr=\"count(), sum(x)\"";
  g_autofree char *expected = g_strdup_printf("%d,%d;", ROWS, ROWS * (ROWS - 1) / 2);
  assert_new_string(come_and_go(guests[1].description, middle, probe_types[__i__]), expected);
  assert_new_string(come_and_go(guests[3].description, middle, probe_types[__i__]), expected);
}
GST_END_TEST

GST_START_TEST(test_an_element_comes_and_goes_in_one_branch_of_a_zip) {
  const char *middle = "tee name=t t. ! queue ! z.sink_0 t. ! queue name=before ! queue name=after ! z.sink_1 "
                       "flowzip name=z prefixes=a,b ! flowreduce expr=\"count(), sum(bx - ax)\"";
  g_autofree char *expected = g_strdup_printf("%d,%d;", ROWS, ROUNDS * BUFFERS_A_STEP * BATCH_ROWS);
  assert_new_string(come_and_go(guests[0].description, middle, probe_types[__i__]), expected);
}
GST_END_TEST

/* Branches of a tee. `before` feeds it, so the tee is idle whenever that pad is. */

static GstPadProbeReturn link_branch(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  fail_unless(gst_element_link(GST_PAD_PARENT(rig->downstream), rig->guest));
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn end_branch(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  Rig *rig = data;
  g_autoptr(GstPad) sink = gst_element_get_static_pad(rig->guest, "sink");
  g_autoptr(GstPad) outlet = gst_pad_get_peer(sink);
  fail_unless(gst_pad_unlink(outlet, sink));
  gst_element_release_request_pad(GST_PAD_PARENT(rig->downstream), outlet);
  gst_pad_send_event(sink, gst_event_new_eos());
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST(test_a_branch_comes_and_goes) {
  Rig rig;
  start(&rig, "flowmap name=before ! tee name=after ! queue ! flowreduce expr=\"count(), sum(x)\"", probe_types[__i__]);
  let_buffers_go(&rig, BUFFERS_A_STEP);
  for (int round = 0; round < ROUNDS; round++) {
    g_autoptr(GString) rows = g_string_new(NULL);
    add_guest(&rig, "queue ! flowsort expr=\"x desc\" ! fakesink name=end async=false");
    g_autoptr(GstPad) end = find_pad(rig.guest, "end", "sink");
    gst_pad_add_probe(end, GST_PAD_PROBE_TYPE_BUFFER, collect, rows, NULL);
    gst_pad_add_probe(end, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_end, rig.signals, NULL);
    change_and_go_on(&rig, link_branch);
    change_and_go_on(&rig, end_branch);
    await(rig.signals);
    discard_guest(&rig);
    g_autoptr(GString) expected = g_string_new(NULL);
    append_rows(expected, 2 * round + 1, "fedcba");
    assert_equals_string(rows->str, expected->str);
  }
  g_autofree char *totals = g_strdup_printf("%d,%d;", ROWS, ROWS * (ROWS - 1) / 2);
  assert_new_string(finish(&rig), totals);
}
GST_END_TEST

static Suite *relinking_suite(void) {
  Suite *suite = suite_create("relinking");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_loop_test(tests, test_an_element_comes_and_goes, 0, G_N_ELEMENTS(guests));
  tcase_add_loop_test(tests, test_the_state_downstream_outlasts_its_neighbours, 0, G_N_ELEMENTS(probe_types));
  tcase_add_loop_test(tests, test_an_element_comes_and_goes_in_one_branch_of_a_zip, 0, G_N_ELEMENTS(probe_types));
  tcase_add_loop_test(tests, test_a_branch_comes_and_goes, 0, G_N_ELEMENTS(probe_types));
  return suite;
}

GST_CHECK_MAIN(relinking)
