/* Tables of cases for a decoder of text, each of which is run with its bytes cut in several ways. */
#pragma once

#include "tests/check/helpers.h"

typedef struct {
  const char *properties, *text;
  const char *fields, *rows;
} FlowGoodText;

typedef struct {
  const char *properties, *text;
  const char *message; /* a glob */
} FlowBadText;

/* The decoder `element` behind a live feed. */
FlowTest *flow_test_new_feed(const char *element, const char *properties);
/* Behind a file. No timer runs then, so a slow machine cannot change its types. */
FlowTest *flow_test_new_file(const char *element, const char *properties);
/* In buffers of `piece` bytes. */
void flow_test_push_bytes(FlowTest *test, const void *data, gsize size, gsize piece);
/* In one buffer. */
void flow_test_push_text(FlowTest *test, const char *text);
/* The warnings on the bus, a line each. */
char *flow_test_take_warnings(FlowTest *test);

/* Ends the stream, checks what it gave, and frees the test. */
void flow_test_check_table(FlowTest *test, const FlowGoodText *good, gsize piece);
void flow_test_check_good_texts(const char *element, const FlowGoodText *cases, gsize count);
void flow_test_check_bad_texts(const char *element, const FlowBadText *cases, gsize count);
