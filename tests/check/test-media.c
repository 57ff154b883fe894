/* What a pipeline string cannot make or show: metas, unusual layouts, timestamps, seeks and QoS. */
#include <gst/audio/audio.h>
#include <gst/video/video.h>

#include "tests/check/helpers.h"

#define GRAY "video/x-raw, format=GRAY8, width=4, height=1, framerate=25/1"
#define STEREO "audio/x-raw, format=S16LE, rate=1000, channels=2, channel-mask=(bitmask)3, layout="
#define INVERT "flowfrommedia ! flowmap expr=gray=255-gray ! flowtomedia"
#define FRAME (40 * GST_MSECOND)

static FlowTest *start(const char *description, const char *caps) {
  FlowTest *test = flow_test_new(description, NULL);
  gst_harness_set_src_caps_str(test->harness, caps);
  return test;
}

static GstFlowReturn push(FlowTest *test, GstBuffer *buffer) {
  return gst_harness_push(test->harness, buffer);
}

/* Its pixels count up from its number. */
static GstBuffer *new_frame(guint8 number) {
  GstBuffer *buffer = gst_buffer_new_memdup((guint8[]){number, number + 1, number + 2, number + 3}, 4);
  GST_BUFFER_PTS(buffer) = number * FRAME;
  GST_BUFFER_DURATION(buffer) = FRAME;
  return buffer;
}

static void assert_frame(FlowTest *test, GstClockTime time, guint8 first_pixel) {
  g_autoptr(GstBuffer) frame = gst_harness_try_pull(test->harness);
  fail_unless(frame != NULL);
  assert_equals_uint64(GST_BUFFER_PTS(frame), time);
  assert_equals_uint64(GST_BUFFER_DURATION(frame), FRAME);
  assert_equals_int(gst_buffer_memcmp(frame, 0, &first_pixel, 1), 0);
}

/* Layouts */

static const guint8 counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23};

static GstBuffer *new_laid_out(GstVideoFormat format, const gsize *offsets, const gint *strides, gsize first_memory) {
  GstBuffer *buffer = gst_buffer_new_memdup(counting, first_memory);
  if (first_memory < sizeof counting)
    buffer = gst_buffer_append(buffer, gst_buffer_new_memdup(counting + first_memory, sizeof counting - first_memory));
  gst_buffer_add_video_meta_full(buffer, 0, format, 2, 2, gst_video_format_get_info(format)->n_planes, (gsize *)offsets,
                                 (gint *)strides);
  return buffer;
}

GST_START_TEST(a_video_meta_says_where_pixels_are) {
  static const struct {
    const char *format, *columns;
    gsize offsets[GST_VIDEO_MAX_PLANES];
    gint strides[GST_VIDEO_MAX_PLANES];
    gsize first_memory;
    const char *rows;
  } cases[] = {
      {"GRAY8", "gray", {3}, {7}, 24, "3;4;10;11;"},
      {"GRAY8", "gray", {20}, {-9}, 24, "20;21;11;12;"},
      {"GRAY8", "gray", {5}, {0}, 24, "5;6;5;6;"},
      {"GRAY8", "gray", {3}, {7}, 8, "3;4;10;11;"},
      {"GRAY16_LE", "gray", {1}, {5}, 24, "513;1027;1798;2312;"},
      {"RGBA", "r,a", {1}, {11}, 24, "1,4;5,8;12,15;16,19;"},
      {"BGR", "r", {14}, {-13}, 24, "16;19;3;6;"},
      {"NV12", "y,u,v", {10, 2}, {5, 2}, 8, "10,2,3;11,2,3;15,2,3;16,2,3;"},
      {"I420", "y,u,v", {0, 20, 9}, {3, 1, 1}, 9, "0,20,9;1,20,9;3,20,9;4,20,9;"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *description = g_strdup_printf("flowfrommedia ! flowmap keep=\"%s\"", cases[i].columns);
    g_autofree char *caps = g_strdup_printf("video/x-raw, format=%s, width=2, height=2", cases[i].format);
    g_autoptr(FlowTest) test = start(description, caps);
    GstVideoFormat format = gst_video_format_from_string(cases[i].format);
    assert_equals_int(push(test, new_laid_out(format, cases[i].offsets, cases[i].strides, cases[i].first_memory)),
                      GST_FLOW_OK);
    assert_new_string(flow_test_pull(test), cases[i].rows);
  }
}
GST_END_TEST;

GST_START_TEST(a_frame_that_does_not_fit_is_an_error) {
  const struct {
    GstBuffer *buffer;
    const char *words;
  } cases[] = {
      {gst_buffer_new_memdup(counting, 5), "5 bytes is too small"},
      {new_laid_out(GST_VIDEO_FORMAT_GRAY8, (gsize[4]){20}, (gint[4]){3}, 24), "from 20 to 25"},
      {new_laid_out(GST_VIDEO_FORMAT_GRAY8, (gsize[4]){2}, (gint[4]){-3}, 24), "from -1 to 4"},
      {new_laid_out(GST_VIDEO_FORMAT_GRAY8, (gsize[4]){G_MAXSIZE}, (gint[4]){G_MAXINT}, 24), "too small"},
      {new_laid_out(GST_VIDEO_FORMAT_RGB, (gsize[4]){0}, (gint[4]){8}, 24), "is RGB of 2 by 2"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = start("flowfrommedia", "video/x-raw, format=GRAY8, width=2, height=2");
    fail_if(push(test, cases[i].buffer) == GST_FLOW_OK);
    g_autofree char *error = flow_test_take_error(test);
    assert_contains(error, cases[i].words);
  }
}
GST_END_TEST;

GST_START_TEST(an_audio_meta_says_where_planes_are) {
  g_autoptr(FlowTest) test = start(
      "flowfrommedia ! flowmap expr=\"a = i32(ch0 * 32768), b = i32(ch1 * 32768)\" keep=a,b", STEREO "non-interleaved");
  GstAudioInfo info;
  gst_audio_info_set_format(&info, GST_AUDIO_FORMAT_S16LE, 1000, 2, NULL);
  info.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  GstBuffer *buffer = gst_buffer_new_memdup(counting, sizeof counting);
  gst_buffer_add_audio_meta(buffer, &info, 2, (gsize[]){12, 1});
  assert_equals_int(push(test, buffer), GST_FLOW_OK);
  assert_new_string(flow_test_pull(test), "3340,513;3854,1027;");
}
GST_END_TEST;

/* What survives */

/* The last holds every frame until the stream ends, and then gives them all as one batch. */
static const char *const operators[] = {
    "flowmap expr=gray=gray",
    "flowsort expr=gray",
    "flowreduce broadcast=true expr=gray=min(gray)",
    "flowhistogram expr=gray broadcast=true",
    "flowscan expr=gray=min(gray)",
    "flowconvolve expr=gray kernel=1",
    "flowrecur across=frames init=\"s = 0\" expr=\"s = s + 1\"",
    "tee name=t  t. ! z.sink_0  t. ! flowmap expr=b=1 keep=b ! z.sink_1  flowzip name=z",
    "flowreduce per=stream broadcast=true expr=most=max(gray)",
};

GST_START_TEST(timestamps_and_metas_survive) {
  g_autofree char *description = g_strdup_printf("flowfrommedia ! %s ! flowtomedia", operators[__i__]);
  g_autoptr(FlowTest) test = start(description, GRAY ", pixel-aspect-ratio=4/3");
  for (guint8 number = 3; number < 20; number *= 2) {
    GstBuffer *frame = new_frame(number);
    GST_BUFFER_OFFSET(frame) = number;
    gst_buffer_add_video_region_of_interest_meta(frame, "face", number, 0, 1, 1);
    assert_equals_int(push(test, frame), GST_FLOW_OK);
  }
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  for (guint8 number = 3; number < 20; number *= 2) {
    g_autoptr(GstBuffer) frame = gst_harness_try_pull(test->harness);
    fail_unless(frame != NULL);
    assert_equals_uint64(GST_BUFFER_PTS(frame), number * FRAME);
    assert_equals_uint64(GST_BUFFER_DURATION(frame), FRAME);
    assert_equals_uint64(GST_BUFFER_OFFSET(frame), number);
    assert_equals_int(gst_buffer_get_n_meta(frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1);
    assert_equals_int(gst_buffer_get_video_region_of_interest_meta(frame)->x, number);
    assert_equals_int(gst_buffer_memcmp(frame, 0, &number, 1), 0);
  }
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(test->harness->sinkpad);
  g_autoptr(GstCaps) expected = gst_caps_from_string(GRAY ", pixel-aspect-ratio=4/3");
  fail_unless(gst_caps_is_equal(caps, expected));
}
GST_END_TEST;

/* A decoder has only a few frames. If an operator kept them, this would wait for ever. */
GST_START_TEST(a_pool_of_one_is_enough) {
  g_autofree char *description = g_strdup_printf("flowfrommedia ! %s ! flowtomedia", operators[__i__]);
  g_autoptr(FlowTest) test = start(description, GRAY);
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, 4, 1, 1);
  fail_unless(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  for (guint8 number = 0; number < 4; number++) {
    GstBuffer *frame = NULL;
    assert_equals_int(gst_buffer_pool_acquire_buffer(pool, &frame, NULL), GST_FLOW_OK);
    gst_buffer_memset(frame, 0, number, 4);
    GST_BUFFER_PTS(frame) = number * FRAME;
    GST_BUFFER_DURATION(frame) = FRAME;
    assert_equals_int(push(test, frame), GST_FLOW_OK);
  }
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  for (guint8 number = 0; number < 4; number++)
    assert_frame(test, number * FRAME, number);
  gst_buffer_pool_set_active(pool, FALSE);
}
GST_END_TEST;

GST_START_TEST(a_seek_starts_states_and_counts_again) {
  g_autoptr(FlowTest) test = start("flowfrommedia ! flowrecur across=frames init=\"s = 0\" expr=\"s = s + 100\""
                                   " ! flowmap expr=\"gray = s + 10 * frame + time // 40ms\" ! flowtomedia",
                                   GRAY);
  push(test, new_frame(0));
  push(test, new_frame(1));
  flow_test_seek(test);
  push(test, new_frame(7));
  assert_frame(test, 0, 100);
  assert_frame(test, FRAME, 211);
  assert_frame(test, 7 * FRAME, 107);
}
GST_END_TEST;

GST_START_TEST(time_is_the_streams) {
  g_autoptr(FlowTest) test = start("flowfrommedia ! flowreduce expr=ms=min(time)//1ms", GRAY);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 2 * FRAME;
  segment.time = GST_SECOND;
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_segment(&segment)));
  push(test, new_frame(3));
  push(test, gst_buffer_new_memdup(counting, 4));
  assert_new_string(flow_test_pull(test), "0,1040;1,1080;");
}
GST_END_TEST;

GST_START_TEST(samples_are_counted_until_time_jumps) {
  g_autoptr(FlowTest) test = start("flowfrommedia ! flowmap expr=ms=time//1ms keep=ms", STEREO "interleaved");
  static const guint stamps[] = {10, 13, 500};
  for (gsize i = 0; i < G_N_ELEMENTS(stamps); i++) {
    GstBuffer *buffer = gst_buffer_new_memdup(counting, 8);
    GST_BUFFER_PTS(buffer) = stamps[i] * GST_MSECOND;
    push(test, buffer);
  }
  assert_new_string(flow_test_pull(test), "10;11;12;13;500;501;");
}
GST_END_TEST;

GST_START_TEST(the_end_of_a_segment_seek_gives_up_what_is_held) {
  g_autoptr(FlowTest) test =
      start("flowfrommedia ! flowwindow time=time size=1s broadcast=true expr=gray=max(gray) ! flowtomedia", GRAY);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (int loop = 0; loop < 2; loop++, segment.base += 31 * FRAME) {
    fail_unless(gst_harness_push_event(test->harness, gst_event_new_segment(&segment)));
    push(test, new_frame(0));
    push(test, new_frame(30));
    fail_unless(gst_harness_push_event(test->harness, gst_event_new_segment_done(GST_FORMAT_TIME, 31 * FRAME)));
    assert_frame(test, 0, 3);
    assert_frame(test, 30 * FRAME, 33);
  }
}
GST_END_TEST;

GST_START_TEST(frames_that_wait_for_their_window_add_latency) {
  g_autoptr(FlowTest) test = start(
      "flowfrommedia ! flowwindow time=time size=200ms lateness=50ms broadcast=true expr=gray=max(gray) ! flowtomedia",
      GRAY);
  assert_equals_uint64(gst_harness_query_latency(test->harness), 250 * GST_MSECOND);
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_LATENCY);
  fail_unless(message != NULL);
}
GST_END_TEST;

GST_START_TEST(mixed_video_is_interlaced_where_a_frame_says_so) {
  g_autoptr(FlowTest) test = start("flowfrommedia ! flowmap expr=\"was = y, y = u, u = was\" ! flowtomedia",
                                   "video/x-raw, format=NV12, width=4, height=4, interlace-mode=mixed");
  static const guint8 first_column[2][6] = {{16, 16, 20, 20, 3, 11}, {16, 20, 16, 20, 5, 9}};
  for (int is_interlaced = 0; is_interlaced < 2; is_interlaced++) {
    GstBuffer *input = gst_buffer_new_memdup(counting, sizeof counting);
    GST_BUFFER_FLAG_SET(input, is_interlaced ? GST_VIDEO_BUFFER_FLAG_INTERLACED : 0);
    g_autoptr(GstBuffer) frame = gst_harness_push_and_pull(test->harness, input);
    for (gsize line = 0; line < 6; line++)
      assert_equals_int(gst_buffer_memcmp(frame, 4 * line, &first_column[is_interlaced][line], 1), 0);
  }
}
GST_END_TEST;

/* The late message is the one that decodebin's thread may finish posting after the pipeline has reached PLAYING. */
GST_START_TEST(eos_arrives_after_a_late_change_of_state) {
  static const char *const ends[] = {"flowfilesink location=/dev/null format=csv", "flowplot ! fakesink async=false"};
  if (__i__ == 1 && !gst_registry_check_feature_version(gst_registry_get(), "flowplot", 0, 0, 0)) {
    g_print("SKIP %s: flowplot is not built\n", G_STRFUNC);
    return;
  }
  g_autofree char *description =
      g_strdup_printf("( identity ) flowfrommedia name=in ! flowreduce expr=most=max(gray) ! %s", ends[__i__]);
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  g_autoptr(GstElement) first = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  assert_equals_int(gst_element_set_state(pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
  gst_element_post_message(pipeline, gst_message_new_state_changed(GST_OBJECT(pipeline), GST_STATE_READY,
                                                                   GST_STATE_PAUSED, GST_STATE_VOID_PENDING));
  g_autoptr(GstHarness) harness = gst_harness_new_with_element(first, "sink", NULL);
  gst_harness_set_src_caps_str(harness, GRAY);
  assert_equals_int(gst_harness_push(harness, new_frame(0)), GST_FLOW_OK);
  fail_unless(gst_harness_push_event(harness, gst_event_new_eos()));
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), 30 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless(end && GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST;

static void say_late(FlowTest *test) {
  while (gst_harness_upstream_events_in_queue(test->harness) > 0)
    gst_event_unref(gst_harness_pull_upstream_event(test->harness));
  gst_harness_push_upstream_event(test->harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 5 * FRAME, 0));
}

GST_START_TEST(late_frames_are_skipped_and_reported) {
  g_autoptr(FlowTest) test = start(INVERT, GRAY);
  push(test, new_frame(0));
  say_late(test);
  g_autoptr(GstEvent) passed_on = gst_harness_try_pull_upstream_event(test->harness);
  assert_equals_int(GST_EVENT_TYPE(passed_on), GST_EVENT_QOS);
  push(test, new_frame(1));
  push(test, new_frame(6));
  assert_frame(test, 0, 255);
  assert_frame(test, 6 * FRAME, 249);
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_QOS);
  guint64 dropped = 0;
  gst_message_parse_qos_stats(message, NULL, NULL, &dropped);
  assert_equals_uint64(dropped, 1);

  flow_test_seek(test);
  push(test, new_frame(1));
  assert_frame(test, FRAME, 254);
}
GST_END_TEST;

GST_START_TEST(with_qos_off_every_frame_is_made) {
  g_autoptr(FlowTest) test = start(INVERT " qos=false", GRAY);
  say_late(test);
  assert_equals_int(gst_harness_upstream_events_in_queue(test->harness), 0);
  push(test, new_frame(1));
  assert_frame(test, FRAME, 254);
}
GST_END_TEST;

GST_START_TEST(a_table_gets_a_schedule) {
  g_autoptr(FlowTest) test =
      flow_test_new("flowframe width=2 ! flowtomedia ! video/x-raw, framerate=25/1 ! identity", "gray:u8");
  flow_test_push(test, "1;2;3;");
  flow_test_push(test, "4;5;6;");
  for (guint8 number = 0; number < 3; number++)
    assert_frame(test, number * FRAME, 1 + 2 * number);
}
GST_END_TEST;

static Suite *media_suite(void) {
  Suite *suite = suite_create("media");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, a_video_meta_says_where_pixels_are);
  tcase_add_test(tests, a_frame_that_does_not_fit_is_an_error);
  tcase_add_test(tests, an_audio_meta_says_where_planes_are);
  tcase_add_loop_test(tests, timestamps_and_metas_survive, 0, G_N_ELEMENTS(operators));
  tcase_add_loop_test(tests, a_pool_of_one_is_enough, 0, G_N_ELEMENTS(operators));
  tcase_add_test(tests, a_seek_starts_states_and_counts_again);
  tcase_add_test(tests, time_is_the_streams);
  tcase_add_test(tests, samples_are_counted_until_time_jumps);
  tcase_add_test(tests, the_end_of_a_segment_seek_gives_up_what_is_held);
  tcase_add_test(tests, frames_that_wait_for_their_window_add_latency);
  tcase_add_test(tests, mixed_video_is_interlaced_where_a_frame_says_so);
  tcase_add_loop_test(tests, eos_arrives_after_a_late_change_of_state, 0, 2);
  tcase_add_test(tests, late_frames_are_skipped_and_reported);
  tcase_add_test(tests, with_qos_off_every_frame_is_made);
  tcase_add_test(tests, a_table_gets_a_schedule);
  return suite;
}

GST_CHECK_MAIN(media)
