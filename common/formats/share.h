/* The part of one input that a shard takes. A parser gives only the rows in it, and counts those before it for row().
 *
 * Places are bytes of UTF-8 for text, and rows for other formats. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* A place after all of an input. A share that ends there answers for what the input's end shows. */
#define FLOW_BEYOND G_MAXUINT64

/* The start of a row of text before the shard, which the survey has come by. Parsing can start there. */
typedef struct {
  guint input;
  guint64 offset;       /* 0 for the start of the input, where the next two are not set */
  gint64 line, objects; /* within the input; the second is for JSON */
  gint64 rows;          /* in the table before it */
} FlowLandmark;

typedef struct {
  guint input; /* its number; earlier ones may have been left out */
  guint64 begin, end;
  gboolean is_measuring; /* `rows_passed` is to count even the rows that on-error would drop */
  FlowLandmark landmark;

  /* The parser sets these. */
  gint64 rows_passed;   /* it adds the table's rows that it has not given */
  gboolean is_in_doubt; /* in a survey: conversion may keep other rows than it has counted */
  /* With FLOW_READ_END: it must go through all earlier rows once more, and has given those before `resumption`. */
  gboolean must_restart;
  guint64 resumption;
} FlowShare;

/* Whether the input's faults and totals are this shard's to report. NULL stands for the whole input. */
static inline gboolean flow_share_is_reached(const FlowShare *share) {
  return !share || share->begin != FLOW_BEYOND;
}

/* Takes a batch of rows from before the share, which were converted only to be counted. FALSE if it is NULL. */
static inline gboolean flow_share_pass_batch(FlowShare *share, FlowBatch *batch) {
  if (!batch)
    return FALSE;
  share->rows_passed += batch->view.rows;
  flow_batch_unref(batch);
  return TRUE;
}

G_END_DECLS
