#include "tests/check/decoding.h"

static const gsize pieces[] = {1, 2, 5, 1000};

static GstPadProbeReturn claim_to_be_a_file(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info,
                                            G_GNUC_UNUSED gpointer data) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_SEEKING)
    return GST_PAD_PROBE_OK;
  gst_query_set_seeking(info->data, GST_FORMAT_BYTES, TRUE, 0, -1);
  return GST_PAD_PROBE_HANDLED;
}

FlowTest *flow_test_new_feed(const char *element, const char *properties) {
  /* Each new name of an element is interned, and GLib leaks its old table of those on purpose when that grows. */
  g_autofree char *description = g_strjoin(" ", element, "name=decoder", properties, NULL);
  FlowTest *test = flow_test_new(description, NULL);
  gst_harness_set_src_caps_str(test->harness, "application/octet-stream");
  return test;
}

FlowTest *flow_test_new_file(const char *element, const char *properties) {
  FlowTest *test = flow_test_new_feed(element, properties);
  gst_pad_add_probe(test->harness->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, claim_to_be_a_file, NULL, NULL);
  return test;
}

void flow_test_push_bytes(FlowTest *test, const void *data, gsize size, gsize piece) {
  for (gsize at = 0; at < size; at += piece)
    gst_harness_push(test->harness, gst_buffer_new_memdup((const char *)data + at, MIN(piece, size - at)));
}

void flow_test_push_text(FlowTest *test, const char *text) {
  flow_test_push_bytes(test, text, strlen(text), strlen(text));
}

char *flow_test_take_warnings(FlowTest *test) {
  GString *text = g_string_new(NULL);
  for (;;) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING);
    if (!message)
      return g_string_free(text, FALSE);
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    g_string_append_printf(text, "%s\n", warning->message);
  }
}

void flow_test_check_table(FlowTest *test, const FlowGoodText *good, gsize piece) {
  g_autofree char *rows = flow_test_finish(test);
  fail_unless(g_str_equal(rows, good->rows), "'%s' in pieces of %zu gave '%s'", good->text, piece, rows);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(test->harness->sinkpad);
  g_autofree char *fields = flow_test_fields(caps);
  fail_unless(g_str_equal(fields, good->fields), "'%s' in pieces of %zu gave %s", good->text, piece, fields);
  flow_test_free(test);
}

void flow_test_check_good_texts(const char *element, const FlowGoodText *cases, gsize count) {
  for (const FlowGoodText *good = cases; good < cases + count; good++) {
    for (gsize i = 0; i < G_N_ELEMENTS(pieces); i++) {
      FlowTest *test = flow_test_new_file(element, good->properties);
      flow_test_push_bytes(test, good->text, strlen(good->text), pieces[i]);
      flow_test_check_table(test, good, pieces[i]);
    }
  }
}

void flow_test_check_bad_texts(const char *element, const FlowBadText *cases, gsize count) {
  for (const FlowBadText *bad = cases; bad < cases + count; bad++) {
    for (gsize i = 0; i < G_N_ELEMENTS(pieces); i++) {
      g_autoptr(FlowTest) test = flow_test_new_file(element, bad->properties);
      flow_test_push_bytes(test, bad->text, strlen(bad->text), pieces[i]);
      gst_harness_push_event(test->harness, gst_event_new_eos());
      g_autofree char *events = flow_test_events(test);
      fail_if(strstr(events, "eos"), "'%s' did not fail", bad->text);
      g_autofree char *error = flow_test_take_error(test);
      fail_unless(g_pattern_match_simple(bad->message, error), "'%s' gave '%s'", bad->text, error);
    }
  }
}
