/* What the tests of the C API share: memory on the test device that stands for an application's. */
#pragma once

#include <gst/dataflow/dataflow.h>

#include "tests/check/helpers.h"

/* Blocks of memory for one buffer. They are freed when they are released, so that a sanitiser or the emulator sees any
 * later use. */
typedef struct {
  GPtrArray *blocks;
  GAsyncQueue *released; /* gets an item at each release */
} FlowLoans;

FlowLoans *flow_loans_new(GAsyncQueue *released);
/* A copy on the test device, which is ready, and exactly that long. */
const void *flow_loans_add(FlowLoans *loans, const void *data, gsize size);
#define flow_loans_add_array(loans, type, ...)                                                                         \
  flow_loans_add(loans, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))
/* A FlowRelease, whose data is the loans. */
void flow_loans_release(gpointer data);
/* FALSE if none comes. */
gboolean flow_loans_await_release(GAsyncQueue *released);

/* These fail the test if the call fails. The wrapper is for the test device. A stride of 0 stands for no gaps. */
FlowWrapper *flow_test_wrapper(const char *schema);
void flow_test_set_column(FlowWrapper *wrapper, const char *name, const void *values, gsize stride,
                          const void *validity);
GstBuffer *flow_test_wrap(FlowWrapper *wrapper, gint64 rows, FlowLoans *loans);
/* Takes the buffer. */
FlowColumns *flow_test_columns(GstBuffer *buffer, const char *device, gpointer stream);
const void *flow_test_values(FlowColumns *columns, const char *name, const char *type);

/* The call, which is given `&error`, fails with a message that matches the glob. */
#define assert_refused(call, pattern)                                                                                  \
  G_STMT_START {                                                                                                       \
    g_autoptr(GError) error = NULL;                                                                                    \
    fail_if((call) || !error, "%s did not fail", #call);                                                               \
    fail_unless(g_pattern_match_simple(pattern, error->message), "'%s' is not '%s'", error->message, pattern);         \
  }                                                                                                                    \
  G_STMT_END
