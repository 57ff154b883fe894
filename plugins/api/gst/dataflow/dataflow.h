/* gst-dataflow's C API: an application's columns go into an appsrc, and come out of an appsink.
 * SPDX-License-Identifier: LGPL-2.1-or-later
 *
 *   cc app.c $(pkg-config --cflags --libs gstreamer-dataflow-1.0 gstreamer-app-1.0)
 *
 * Call gst_init() first. Use each object from one thread at a time. Errors are in GStreamer's domains, as on the bus.
 *
 * A device is "cpu" for host memory, or "cuda" or "cuda:N" for memory of that GPU's primary context, which is the CUDA
 * runtime's. A stream is a cudaStream_t or CUstream, and NULL is the default stream. An event is a cudaEvent_t or
 * CUevent.
 *
 *   Type                  A value is
 *   i8..i64, u8..u64      int8_t..int64_t, uint8_t..uint64_t
 *   f32, f64              float, double
 *   bool                  a byte; 0 is false
 *   timestamp             an int64_t of nanoseconds since 1970, UTC
 *   string                a uint32_t code, which stands for one of the column's strings
 *
 * Nulls are in a bitmap, as Arrow's are: row i is null if `validity[i / 8] >> i % 8 & 1` is 0. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Of Arrow's C data and C device interfaces. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowDeviceArray;

/**
 * FlowWrapper:
 *
 * Makes the buffers of one stream out of the application's memory, and counts their rows for `row()`.
 */
#define FLOW_TYPE_WRAPPER (flow_wrapper_get_type())
G_DECLARE_FINAL_TYPE(FlowWrapper, flow_wrapper, FLOW, WRAPPER, GObject)

/**
 * FlowRelease:
 * @user_data: (closure): what was given with the function
 *
 * Says that a buffer's memory is the application's again: nothing holds it, and no GPU is still reading it. It may be
 * called from any thread. It may call CUDA, but must not wait for a pipeline or change its state.
 */
typedef void (*FlowRelease)(gpointer user_data);

/**
 * flow_wrapper_new:
 * @schema: the columns, such as "id:i64, x:f32, 'Fare, net':f64"
 * @device: where their memory will be
 * @error: where a failure is described
 *
 * Returns: (transfer full): a wrapper, or %NULL
 */
FlowWrapper *flow_wrapper_new(const char *schema, const char *device, GError **error);

/**
 * flow_wrapper_new_for_arrow:
 * @schema: (type gpointer): that of a record batch, which stays the caller's
 * @device: where the batches will be
 * @error: where a failure is described
 *
 * A column of a type that cannot be read, such as a list, is an error only where the pipeline uses it.
 *
 * Returns: (transfer full): a wrapper, or %NULL
 */
FlowWrapper *flow_wrapper_new_for_arrow(const struct ArrowSchema *schema, const char *device, GError **error);

/**
 * flow_wrapper_get_caps:
 * @wrapper: a wrapper
 *
 * Returns: (transfer none): the caps to give the appsrc
 */
GstCaps *flow_wrapper_get_caps(FlowWrapper *wrapper);

/**
 * flow_wrapper_set_column:
 * @wrapper: a wrapper
 * @name: the column
 * @values: (nullable): the first row's value, aligned to its type
 * @stride: the bytes from one value to the next: the size of a value or, in an array of structures, a multiple of it
 * @validity: (nullable): the bitmap, on the same device; %NULL if no row is null
 * @error: where a failure is described
 *
 * Says where a column of the next buffer lies. Every column is set again for each buffer.
 *
 * Returns: whether it succeeded
 */
gboolean flow_wrapper_set_column(FlowWrapper *wrapper, const char *name, gconstpointer values, gssize stride,
                                 gconstpointer validity, GError **error);

/**
 * flow_wrapper_set_strings:
 * @wrapper: a wrapper
 * @name: a string column
 * @strings: (array zero-terminated=1): UTF-8 in host memory, which is copied
 * @error: where a failure is described
 *
 * From the next buffer on, code i of the column stands for `strings[i]`. Codes are checked, so wrapping such a column
 * on a GPU waits for them.
 *
 * Returns: whether it succeeded
 */
gboolean flow_wrapper_set_strings(FlowWrapper *wrapper, const char *name, const char *const *strings, GError **error);

/**
 * flow_wrapper_wrap:
 * @wrapper: a wrapper
 * @rows: how many the columns have
 * @stream: (nullable): on a GPU, the stream whose work so far writes the columns
 * @event: (nullable): or else a recorded event that follows that work, and may be reused at once
 * @release: (scope async) (nullable) (closure user_data): called exactly once, even if this fails
 * @user_data: for @release
 * @error: where a failure is described
 *
 * Makes a buffer of the columns that have been set, without copying them or waiting for the GPU. They must not change
 * until @release is called. Host memory must be ready, with @stream and @event %NULL.
 *
 * Returns: (transfer full): a buffer, or %NULL
 */
GstBuffer *flow_wrapper_wrap(FlowWrapper *wrapper, gint64 rows, gpointer stream, gpointer event, FlowRelease release,
                             gpointer user_data, GError **error);

/**
 * flow_wrapper_wrap_arrow:
 * @wrapper: a wrapper for "cpu"
 * @schema: (type gpointer): the array's, which stays the caller's and must give the wrapper's columns
 * @array: (type gpointer): a record batch, which is moved out and later released, even if this fails
 * @error: where a failure is described
 *
 * Numbers, bools and times in nanoseconds are used where they lie. Other columns are converted.
 *
 * Returns: (transfer full): a buffer, or %NULL
 */
GstBuffer *flow_wrapper_wrap_arrow(FlowWrapper *wrapper, const struct ArrowSchema *schema, struct ArrowArray *array,
                                   GError **error);

/**
 * flow_wrapper_wrap_arrow_device:
 * @wrapper: a wrapper for the array's device
 * @schema: (type gpointer): as for flow_wrapper_wrap_arrow()
 * @array: (type gpointer): likewise
 * @error: where a failure is described
 *
 * The same for an array on any device. Columns that must be converted go by way of the host, which waits for them.
 *
 * Returns: (transfer full): a buffer, or %NULL
 */
GstBuffer *flow_wrapper_wrap_arrow_device(FlowWrapper *wrapper, const struct ArrowSchema *schema,
                                          struct ArrowDeviceArray *array, GError **error);

/**
 * flow_wrapper_wait:
 * @wrapper: a wrapper
 * @timeout: in nanoseconds, or %GST_CLOCK_TIME_NONE
 *
 * Waits until all that has been wrapped has been released. An appsink keeps its last buffer for as long as it exists,
 * so first drop the pipeline, its elements, and its samples and columns. Any thread may call this at any time, but not
 * from a #FlowRelease.
 *
 * Returns: %FALSE if the time ran out
 */
gboolean flow_wrapper_wait(FlowWrapper *wrapper, GstClockTime timeout);

/**
 * FlowColumns:
 *
 * The rows of one sample, as arrays that may be read but not written. They outlast the sample and its pipeline.
 */
#define FLOW_TYPE_COLUMNS (flow_columns_get_type())
G_DECLARE_FINAL_TYPE(FlowColumns, flow_columns, FLOW, COLUMNS, GObject)

/**
 * flow_columns_new:
 * @sample: from an appsink
 * @device: where the columns are wanted
 * @stream: (nullable): on a GPU, the stream that will read them, which must outlast the result
 * @error: where a failure is described
 *
 * Runs the work that the pipeline has deferred, and copies only what lies on another device.
 *
 * On the host, the columns are ready when this returns. On a GPU, they are ready for the work that @stream is given
 * from now on, and they last until the work that it has been given when the result is dropped has ended.
 *
 * Returns: (transfer full): the columns, or %NULL
 */
FlowColumns *flow_columns_new(GstSample *sample, const char *device, gpointer stream, GError **error);

/**
 * flow_columns_get_rows:
 * @columns: the columns
 *
 * Returns: how many rows they have, which after a filter may be 0
 */
gint64 flow_columns_get_rows(FlowColumns *columns);

/**
 * flow_columns_get_names:
 * @columns: the columns
 *
 * Returns: (transfer none) (array zero-terminated=1): their names, in order
 */
const char *const *flow_columns_get_names(FlowColumns *columns);

/**
 * flow_columns_get_type_name:
 * @columns: the columns
 * @name: one of them
 *
 * Returns: (nullable): its type, such as "f32"; %NULL if there is no such column
 */
const char *flow_columns_get_type_name(FlowColumns *columns, const char *name);

/**
 * flow_columns_get:
 * @columns: the columns
 * @name: one of them
 * @type: the type that the caller expects, which is checked
 * @values: (out) (transfer none): its values, with no gaps. That of a null row means nothing.
 * @validity: (out) (optional) (nullable) (transfer none): its bitmap, or %NULL if no row is null. Without this
 *   argument, a column that has a bitmap is an error: on the host, one with a null; on a GPU, one that may have any.
 * @error: where a failure is described
 *
 * Returns: whether it succeeded
 */
gboolean flow_columns_get(FlowColumns *columns, const char *name, const char *type, gconstpointer *values,
                          gconstpointer *validity, GError **error);

/**
 * flow_columns_get_string:
 * @columns: the columns
 * @name: a string column
 * @code: one of its values, which means nothing in another sample
 * @length: (out) (optional): the string's bytes, among which may be NULs
 *
 * Returns: (nullable): the string, in host memory and followed by a NUL; %NULL if there is no such column or code
 */
const char *flow_columns_get_string(FlowColumns *columns, const char *name, guint32 code, gsize *length);

/**
 * flow_columns_export_arrow:
 * @columns: columns on the host
 * @schema: (type gpointer): filled in, for the caller to release
 * @array: (type gpointer): likewise, with a record batch that shares their memory and may outlast them
 * @error: where a failure is described
 *
 * Strings are given as a dictionary of `large_utf8` with `int32` indices.
 *
 * Returns: whether it succeeded; if not, there is nothing to release
 */
gboolean flow_columns_export_arrow(FlowColumns *columns, struct ArrowSchema *schema, struct ArrowArray *array,
                                   GError **error);

/**
 * flow_columns_export_arrow_device:
 * @columns: the columns
 * @schema: (type gpointer): as for flow_columns_export_arrow()
 * @array: (type gpointer): likewise
 * @error: where a failure is described
 *
 * The same on any device. On a GPU, wait for the array's `sync_event`, and release it only when its readers have ended.
 *
 * Returns: whether it succeeded; if not, there is nothing to release
 */
gboolean flow_columns_export_arrow_device(FlowColumns *columns, struct ArrowSchema *schema,
                                          struct ArrowDeviceArray *array, GError **error);

G_END_DECLS
