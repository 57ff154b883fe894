/* flowzip: puts the columns of several streams side by side, row by row.
 *
 * Branches of one stream that have the same rows are merged without computing anything, and a column that comes down
 * both is kept once. */
#include "kernels/operators/joining/zip.h"
#include "plugins/base/junction.h"

G_DECLARE_FINAL_TYPE(FlowZip, flow_zip, FLOW, ZIP, FlowJunction)

struct _FlowZip {
  FlowJunction parent;
};

G_DEFINE_FINAL_TYPE(FlowZip, flow_zip, FLOW_TYPE_JUNCTION)
GST_ELEMENT_REGISTER_DEFINE(flowzip, "flowzip", GST_RANK_NONE, flow_zip_get_type())

static gboolean check(FlowJunction *self, GError **error) {
  if (!flow_setting_choice(self, "length", FLOW_WORDS("equal", "shortest"), &(int){0}, error))
    return FALSE;
  const char *prefixes = flow_setting_text(self, "prefixes");
  return !prefixes || g_utf8_validate(prefixes, -1, NULL) ||
         flow_fail(error, FLOW_ERROR_SETTING, "prefixes is not valid UTF-8.");
}

/* The first of the earlier inputs that has an ancestor in common with this one gives it its family. */
static guint find_family(FlowTributary *const *pads, const FlowZipInput *inputs, guint index) {
  for (guint i = 0; i < index; i++)
    if (flow_ancestry_is_shared(&pads[i]->ancestry, &pads[index]->ancestry))
      return inputs[i].family;
  return index;
}

static FlowCombiner *create(FlowJunction *self, FlowTributary *const *pads, guint n_pads, GError **error) {
  const char *text = flow_setting_text(self, "prefixes");
  g_auto(GStrv) prefixes = g_strsplit(text ? text : "", ",", -1);
  guint n_prefixes = g_strv_length(prefixes);
  g_autofree FlowZipInput *inputs = g_new0(FlowZipInput, n_pads);
  for (guint i = 0; i < n_pads; i++) {
    if (n_prefixes > 0 && pads[i]->number >= n_prefixes) {
      flow_fail(error, FLOW_ERROR_SETTING,
                "prefixes has none for the pad '%s'. List one for each pad; one may be empty, as in \", b_\".",
                pads[i]->feed.name);
      return NULL;
    }
    const char *prefix = n_prefixes > 0 ? g_strstrip(prefixes[pads[i]->number]) : "";
    inputs[i] = (FlowZipInput){&pads[i]->feed, prefix, find_family(pads, inputs, i)};
  }
  return flow_zip_new(inputs, n_pads, g_str_equal(flow_setting_text(self, "length"), "shortest"), error);
}

static void flow_zip_class_init(FlowZipClass *klass) {
  flow_class_describe(klass, "Dataflow zip", "Filter/Dataflow",
                      "Puts the columns of several streams side by side, row by row, however each is cut into buffers",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(3)\" ! flowzip name=z "
                      "! flowprint  flowsweepsrc axes=\"y = [10, 20, 30]\" ! z.");
  FlowJunctionClass *junction_class = FLOW_JUNCTION_CLASS(klass);
  junction_class->check = check;
  junction_class->create = create;
  flow_junction_class_add_input(junction_class, "sink_%u");
  flow_class_add_text(klass, "prefixes", "What to put before the names of each pad's columns, such as \"a_, b_\"",
                      NULL);
  flow_class_add_text(klass, "length",
                      "How long the inputs are: equal (anything else is an error) or shortest (stop at the first end)",
                      "equal");
}

static void flow_zip_init(G_GNUC_UNUSED FlowZip *self) {}
