/* flowtestcut: cuts each batch into a few slices of random lengths, some of which have no rows.
 *
 *   gst-launch-1.0 -q flowsweepsrc axes="x = range(100)" ! flowtestcut seed=7 ! flowprint
 *
 * A slice computes and copies nothing, so fusion goes through it. The same seed and batches give the same cuts. */
#include "plugins/base/element.h"

#define MOST_SLICES 8

G_DECLARE_FINAL_TYPE(FlowTestCut, flow_test_cut, FLOW, TEST_CUT, GstElement)

struct _FlowTestCut {
  GstElement parent;
  GstPad *source_pad;
  GRand *random;
  gint64 long_rows;
};

enum { PROPERTY_SEED = 1, PROPERTY_LONG_ROWS };

G_DEFINE_FINAL_TYPE(FlowTestCut, flow_test_cut, GST_TYPE_ELEMENT)

static gint64 random_length(GRand *random, gint64 most) {
  switch (g_rand_int_range(random, 0, 4)) {
  case 0: return 0;
  case 1: {
    /* Words of bitmaps, warps and tiles all end at powers of two. */
    gint64 power = G_GINT64_CONSTANT(1) << g_rand_int_range(random, 0, (gint32)g_bit_storage(most));
    gint64 length = power + g_rand_int_range(random, -1, 2);
    return MIN(length, most);
  }
  default: return (gint64)(g_rand_double(random) * (double)most);
  }
}

static GstFlowReturn chain(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  FlowTestCut *self = FLOW_TEST_CUT(parent);
  const FlowBatch *batch = flow_buffer_get_batch(buffer);
  gint64 reserved = MIN(self->long_rows, batch->view.rows);
  gint64 spare = batch->view.rows - reserved;
  int slices = g_rand_int_range(self->random, 2, MOST_SLICES + 1);
  int long_slice = g_rand_int_range(self->random, 0, slices);
  int rest_slice = g_rand_int_range(self->random, slices - 2, slices);

  GstFlowReturn result = GST_FLOW_OK;
  gint64 first = 0;
  for (int i = 0; i < slices && result == GST_FLOW_OK; i++) {
    gint64 rows = i == rest_slice ? spare : random_length(self->random, spare);
    spare -= rows;
    rows += i == long_slice ? reserved : 0;
    FlowBatch *slice = flow_batch_slice(batch, first, rows);
    first += rows;
    result = gst_pad_push(self->source_pad, flow_buffer_replace_batch(gst_buffer_ref(buffer), slice, NULL));
  }
  gst_buffer_unref(buffer);
  return result;
}

static void set_property(GObject *object, guint id, const GValue *value, G_GNUC_UNUSED GParamSpec *spec) {
  FlowTestCut *self = FLOW_TEST_CUT(object);
  if (id == PROPERTY_SEED)
    g_rand_set_seed(self->random, g_value_get_uint(value));
  else
    self->long_rows = g_value_get_int64(value);
}

static void finalize(GObject *object) {
  g_rand_free(FLOW_TEST_CUT(object)->random);
  G_OBJECT_CLASS(flow_test_cut_parent_class)->finalize(object);
}

static void flow_test_cut_class_init(FlowTestCutClass *klass) {
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  object_class->set_property = set_property;
  object_class->finalize = finalize;
  GParamFlags flags = G_PARAM_WRITABLE | G_PARAM_STATIC_STRINGS;
  g_object_class_install_property(object_class, PROPERTY_SEED,
                                  g_param_spec_uint("seed", NULL, "Picks the cuts", 0, G_MAXUINT, 0, flags));
  g_object_class_install_property(object_class, PROPERTY_LONG_ROWS,
                                  g_param_spec_int64("long-rows", NULL,
                                                     "One slice of each batch gets this many rows, or all there are", 0,
                                                     G_MAXINT64, 0, flags));
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Dataflow test cutter", "Filter/Debug",
                                        "Cuts batches into slices of random lengths", FLOW_AUTHOR);
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
}

static GstPad *add_pad(GstElement *element, const char *name) {
  GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
  GST_PAD_SET_PROXY_CAPS(pad);
  gst_element_add_pad(element, pad);
  return pad;
}

static void flow_test_cut_init(FlowTestCut *self) {
  self->random = g_rand_new_with_seed(0);
  gst_pad_set_chain_function(add_pad(GST_ELEMENT(self), "sink"), chain);
  self->source_pad = add_pad(GST_ELEMENT(self), "src");
}

static gboolean plugin_init(GstPlugin *plugin) {
  return gst_element_register(plugin, "flowtestcut", GST_RANK_NONE, flow_test_cut_get_type());
}

#define PACKAGE "gst-dataflow"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, dataflowtest, "Elements for the tests of gst-dataflow",
                  plugin_init, FLOW_VERSION, "LGPL", PACKAGE, "Unknown package origin")
