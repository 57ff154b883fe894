/* flowprint: prints a table on standard output, as its rows arrive. */
#include "common/formats/aligned.h"
#include "plugins/io/writersink.h"

G_DECLARE_FINAL_TYPE(FlowPrint, flow_print, FLOW, PRINT, FlowWriterSink)

struct _FlowPrint {
  FlowWriterSink parent;
};

G_DEFINE_FINAL_TYPE(FlowPrint, flow_print, FLOW_TYPE_WRITER_SINK)
GST_ELEMENT_REGISTER_DEFINE(flowprint, "flowprint", GST_RANK_NONE, flow_print_get_type())

static gboolean start(FlowSink *sink, GError **error) {
  gint64 most_rows = G_MAXINT64;
  return flow_setting_count(sink, "max-rows", 0, &most_rows, error) &&
         flow_writer_sink_open(sink, &flow_aligned_format, "-", most_rows, error);
}

static void flow_print_class_init(FlowPrintClass *klass) {
  flow_class_describe(klass, "Table printer", "Sink/Dataflow", "Prints a table on standard output, as its rows arrive",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(100)\" ! flowprint max-rows=5");
  flow_class_add_text(klass, "max-rows", "How many rows to print, such as 20; later ones are not computed (unset: all)",
                      NULL);
  FLOW_SINK_CLASS(klass)->start = start;
}

static void flow_print_init(G_GNUC_UNUSED FlowPrint *self) {}
