/* What the gst-check programs share. Rows are written as text: commas between values, a semicolon after each row, and
 * `null` for a null, as in "1,a;2,null;". Work runs on the device that GST_FLOW_DEVICE names. */
#pragma once

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>

#include "plugins/base/caps.h"
#include "plugins/base/memory.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, gst_harness_teardown)

#define assert_contains(text, part)                                                                                    \
  G_STMT_START {                                                                                                       \
    const char *whole_ = (text);                                                                                       \
    fail_unless(whole_ &&strstr(whole_, part), "'%s' is not in '%s'", part, GST_STR_NULL(whole_));                     \
  }                                                                                                                    \
  G_STMT_END

/* Compares, and frees, a new string. */
#define assert_new_string(text, expected)                                                                              \
  G_STMT_START {                                                                                                       \
    g_autofree char *actual_ = (text);                                                                                 \
    assert_equals_string(actual_, expected);                                                                           \
  }                                                                                                                    \
  G_STMT_END

FlowDevice *flow_test_device(void);
gboolean flow_test_is_emulated(void);
/* For a test of the CUDA back end: TRUE if that is in use, else says that the test is skipped. */
gboolean flow_test_has_gpu(const char *test);
/* A batch on the host. `schema` is as in caps: "x:i64, s:string". */
FlowBatch *flow_test_batch(const char *schema, const char *rows);
/* A buffer of such a batch, on the test device. */
GstBuffer *flow_test_buffer(const char *schema, const char *rows);
/* Computes a batch that is on any device. */
char *flow_test_rows(FlowBatch *batch);
/* The fields of the schema in these caps. */
char *flow_test_fields(GstCaps *caps);

/* Elements in a harness, with a bus. Freeing it fails the test if an error was posted and not taken. */
typedef struct {
  GstHarness *harness;
  GstBus *bus;
  char *schema; /* of the input */
} FlowTest;

/* Starts the elements, and gives them caps unless `schema` is NULL. */
FlowTest *flow_test_new(const char *description, const char *schema);
void flow_test_free(FlowTest *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowTest, flow_test_free)

void flow_test_set_schema(FlowTest *test, const char *schema);
GstFlowReturn flow_test_push(FlowTest *test, const char *rows);
/* The rows of all the buffers that have come out since the last call. */
char *flow_test_pull(FlowTest *test);
/* Pushes `input`, which is accepted, and `output` is what a pull then gives. */
void flow_test_assert_turns(FlowTest *test, const char *input, const char *output);
/* Sends EOS, then pulls. */
char *flow_test_finish(FlowTest *test);
/* Flushes, and starts a new segment. */
void flow_test_flush(FlowTest *test);
/* Sends a flushing seek, which must come out upstream, where it is answered with a flush. */
void flow_test_seek(FlowTest *test);
/* The names of the events that have come out since the last call, as "caps segment eos". */
char *flow_test_events(FlowTest *test);
/* The one error that must be on the bus. */
char *flow_test_take_error(FlowTest *test);

/* How a pipeline ran. Its result is what reached the fakesink named `out`, if it has one. */
typedef struct {
  gboolean has_started; /* the change of state did not fail */
  gboolean has_ended;   /* with EOS */
  guint n_errors, n_buffers;
  char *error;   /* the first, as "name: message" */
  char *fields;  /* of the result's last caps */
  GString *rows; /* or the bytes themselves, where they are not batches */
} FlowOutcome;

GstElement *flow_test_parse(const char *description);
/* Plays a pipeline until EOS or an error, and sets it back to NULL. */
FlowOutcome *flow_test_play(GstElement *pipeline);
FlowOutcome *flow_test_run(const char *description);
void flow_outcome_free(FlowOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowOutcome, flow_outcome_free)

/* The pipeline ends with EOS and no error, and `rows` reach `out`. */
void flow_test_assert_rows(const char *description, const char *rows);
/* The pipeline posts exactly one error, whose "name: message" matches the glob `pattern`. */
void flow_test_assert_fails(const char *description, const char *pattern);
