#include "tests/check/soak/source.h"

#include "common/batch/store.h"
#include "kernels/cpu/cpu.h"
#include "plugins/base/settings.h"
#include "tests/check/helpers.h"

typedef enum { KIND_ROWS, KIND_TABLE, KIND_VIDEO, KIND_AUDIO } Kind;
typedef enum { CHANGES_ANYWHERE, CHANGES_AT_FLUSH, CHANGES_NEVER } Changes;

enum { MOST_VARIANTS = 3, LONGEST_PAUSE = 300 };

/* The second has a column more and stays on the host. The third has another type. */
static const char *const schemas[MOST_VARIANTS] = {
    "t:i64, k:i64, x:i64, s:string", "more:f32, t:i64, k:i64, x:i64, s:string", "t:i64, k:i64, x:f64, s:string"};

typedef struct {
  const char *caps;
  gsize bytes;
} Media;

#define VIDEO "video/x-raw, framerate=100/1, "
#define AUDIO "audio/x-raw, layout=interleaved, channels=1, "
static const Media videos[MOST_VARIANTS] = {{VIDEO "format=GRAY8, width=8, height=4", 32},
                                            {VIDEO "format=GRAY8, width=12, height=6", 72},
                                            {VIDEO "format=GRAY16_LE, width=8, height=4", 64}};
static const Media sounds[MOST_VARIANTS] = {{AUDIO "format=S16LE, rate=2000", 40},
                                            {AUDIO "format=S16LE, rate=4000", 80},
                                            {AUDIO "format=S32LE, rate=2000", 80}};

static guint n_variants;

struct _SoakSource {
  GstBaseSrc parent;
  GRand *random; /* NULL while it is calm; under the object's lock */

  /* Under the stream lock. */
  int kind, changes;
  FlowStream *stream; /* NULL on the CPU */
  guint variant;
  gint64 given, last; /* buffers since the flush; and how many there are to be */
  GstClockTime time;
};

G_DEFINE_FINAL_TYPE(SoakSource, soak_source, GST_TYPE_BASE_SRC)

static void replace_random(SoakSource *self, GRand *random) {
  GST_OBJECT_LOCK(self);
  g_clear_pointer(&self->random, g_rand_free);
  self->random = random;
  GST_OBJECT_UNLOCK(self);
}

void soak_source_roughen(SoakSource *source, guint32 seed) {
  replace_random(source, g_rand_new_with_seed(seed));
}

void soak_source_calm(SoakSource *source) {
  replace_random(source, NULL);
}

/* A number below `end`, or `if_calm`. */
static guint roll(SoakSource *self, guint end, guint if_calm) {
  GST_OBJECT_LOCK(self);
  guint number = self->random ? (guint)g_rand_int_range(self->random, 0, (gint32)end) : if_calm;
  GST_OBJECT_UNLOCK(self);
  return number;
}

/* Content */

static gint64 make_value(const char *column, gint64 row) {
  if (g_str_equal(column, "t"))
    return row;
  return g_str_equal(column, "k") ? row / 5 % 7 : row * row % 23;
}

static FlowColumn make_column(const FlowField *field, gint64 first_row) {
  gsize size = flow_type_size(field->type);
  FlowColumn column = {.values = flow_storage_new_host(SOAK_BUFFER_ROWS * size, NULL)};
  column.dictionary = field->type == FLOW_TYPE_STRING ? flow_dictionary_new() : NULL;
  for (gint64 row = 0; row < SOAK_BUFFER_ROWS; row++) {
    FlowScalar value = {.i = make_value(field->name, first_row + row)};
    if (column.dictionary)
      value.u = flow_dictionary_add(column.dictionary, &(char){(char)('a' + value.i)}, 1);
    else if (field->type == FLOW_TYPE_F32)
      value.f32 = (float)value.i;
    else if (field->type == FLOW_TYPE_F64)
      value.f64 = (double)value.i;
    flow_scalar_store(field->type, column.values->data + row * size, value);
  }
  return column;
}

static GstBuffer *make_rows(SoakSource *self, GstCaps **caps) {
  g_autoptr(FlowSchema) schema =
      flow_schema_from_string(self->kind == KIND_TABLE ? "t:i64, k:i64, v:i64" : schemas[self->variant], NULL);
  *caps = flow_caps_from_schema(schema);
  gint64 first_row = self->given * SOAK_BUFFER_ROWS;
  g_autofree FlowColumn *columns = g_new0(FlowColumn, schema->n_fields);
  for (guint i = 0; i < schema->n_fields; i++)
    columns[i] = make_column(&schema->fields[i], first_row);
  g_autoptr(FlowBatch) batch = flow_batch_new_stored(schema, flow_cpu_device(), columns, SOAK_BUFFER_ROWS, first_row);
  for (guint i = 0; i < schema->n_fields; i++) {
    flow_storage_unref(columns[i].values);
    g_clear_pointer(&columns[i].dictionary, flow_dictionary_unref);
  }
  if (!self->stream || self->variant == 1)
    return flow_buffer_new(batch);
  g_autoptr(GError) error = NULL;
  g_autoptr(FlowBatch) uploaded = flow_batch_upload(batch, self->stream, &error);
  g_assert_no_error(error);
  return flow_buffer_new(uploaded);
}

static GstBuffer *make_media(const SoakSource *self, GstCaps **caps) {
  const Media *media = &(self->kind == KIND_VIDEO ? videos : sounds)[self->variant];
  *caps = gst_caps_from_string(media->caps);
  guint8 *bytes = g_malloc(media->bytes);
  for (gsize i = 0; i < media->bytes; i++)
    bytes[i] = (guint8)make_value("x", self->given + (gint64)i);
  return gst_buffer_new_wrapped(bytes, media->bytes);
}

/* The stream */

static void choose_variant(SoakSource *self) {
  gboolean is_first = self->given == 0;
  if (self->changes == CHANGES_AT_FLUSH && is_first)
    self->variant = roll(self, n_variants, 0);
  else if (self->changes == CHANGES_ANYWHERE && self->given % 2 == 0 && (is_first || roll(self, 3, 0) == 0))
    self->variant = roll(self, n_variants, (guint)(self->given / 6) % n_variants);
}

static GstFlowReturn create(GstBaseSrc *base, G_GNUC_UNUSED guint64 offset, G_GNUC_UNUSED guint size,
                            GstBuffer **buffer) {
  SoakSource *self = SOAK_SOURCE(base);
  if (self->given == self->last)
    return GST_FLOW_EOS;
  if (roll(self, 2, 0))
    g_usleep(roll(self, LONGEST_PAUSE, 0));
  choose_variant(self);
  g_autoptr(GstCaps) caps = NULL;
  *buffer = self->kind == KIND_VIDEO || self->kind == KIND_AUDIO ? make_media(self, &caps) : make_rows(self, &caps);
  gst_base_src_set_caps(base, caps);
  GST_BUFFER_PTS(*buffer) = self->time;
  GST_BUFFER_DURATION(*buffer) = SOAK_BUFFER_TIME;
  return GST_FLOW_OK;
}

static void rewind_stream(SoakSource *self) {
  self->given = 0;
  self->last = SOAK_BUFFERS;
}

/* Buffers count here, since a seek with no flush makes GstBaseSrc drop the one that is being made. */
static GstPadProbeReturn follow_output(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer source) {
  SoakSource *self = source;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    self->given++;
    self->time += SOAK_BUFFER_TIME;
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_FLUSH_STOP) {
    rewind_stream(self);
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT) {
    const GstSegment *segment = NULL;
    gst_event_parse_segment(info->data, &segment);
    self->time = MAX(self->time, segment->start);
  }
  return GST_PAD_PROBE_OK;
}

static gboolean do_seek(GstBaseSrc *base, GstSegment *segment) {
  SoakSource *self = SOAK_SOURCE(base);
  self->time = segment->time = segment->start;
  self->last = self->given / 2 * 2 + SOAK_BUFFERS;
  return TRUE;
}

static gboolean say_yes(G_GNUC_UNUSED GstBaseSrc *base) {
  return TRUE;
}

static gboolean start(GstBaseSrc *base) {
  SoakSource *self = SOAK_SOURCE(base);
  flow_settings_latch(GST_ELEMENT(self));
  g_autoptr(GError) error = NULL;
  if (flow_setting_choice(self, "kind", FLOW_WORDS("rows", "table", "video", "audio"), &self->kind, &error) &&
      flow_setting_choice(self, "changes", FLOW_WORDS("anywhere", "at-flush", "never"), &self->changes, &error) &&
      !flow_test_device()->is_host)
    self->stream = flow_stream_new(flow_test_device(), "soaksrc", &error);
  g_assert_no_error(error);
  if (self->kind == KIND_TABLE)
    self->changes = CHANGES_NEVER;
  rewind_stream(self);
  return TRUE;
}

static gboolean stop(GstBaseSrc *base) {
  g_clear_pointer(&SOAK_SOURCE(base)->stream, flow_stream_free);
  return TRUE;
}

static void finalize(GObject *object) {
  replace_random(SOAK_SOURCE(object), NULL);
  G_OBJECT_CLASS(soak_source_parent_class)->finalize(object);
}

static void soak_source_class_init(SoakSourceClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Soak source", "Source", "For tests", "gst-dataflow");
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GstBaseSrcClass *source_class = GST_BASE_SRC_CLASS(klass);
  source_class->start = start;
  source_class->stop = stop;
  source_class->negotiate = source_class->is_seekable = say_yes;
  source_class->do_seek = do_seek;
  source_class->create = create;
  flow_class_add_pad(klass, GST_PAD_SRC, "ANY");
  flow_class_add_text(klass, "kind", "What it gives", "rows");
  flow_class_add_text(klass, "changes", "When its caps may change", "anywhere");
}

static void soak_source_init(SoakSource *self) {
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  gst_pad_add_probe(GST_BASE_SRC_PAD(self),
                    GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH,
                    follow_output, self, NULL);
}

void soak_source_register(guint variants) {
  n_variants = variants;
  gst_element_register(NULL, "soaksrc", GST_RANK_NONE, soak_source_get_type());
}
