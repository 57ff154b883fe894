/* flowfilesink: writes a table to a file. */
#include "common/types/job.h"
#include "plugins/io/options.h"
#include "plugins/io/writersink.h"

G_DECLARE_FINAL_TYPE(FlowFileSink, flow_file_sink, FLOW, FILE_SINK, FlowWriterSink)

struct _FlowFileSink {
  FlowWriterSink parent;
};

G_DEFINE_FINAL_TYPE(FlowFileSink, flow_file_sink, FLOW_TYPE_WRITER_SINK)
GST_ELEMENT_REGISTER_DEFINE(flowfilesink, "flowfilesink", GST_RANK_NONE, flow_file_sink_get_type())

static gboolean start(FlowSink *sink, GError **error) {
  const char *location = flow_element_get_location(sink, error);
  const FlowFormat *format = NULL;
  if (!location || !flow_element_find_format(sink, &format, error) ||
      (!format && !flow_format_find_by_extension(location, &format, error)))
    return FALSE;
  g_autofree char *own = flow_job_fill_in_rank(location);
  return flow_writer_sink_open(sink, format ? format : flow_format_find("csv", NULL), own, G_MAXINT64, error);
}

static void flow_file_sink_class_init(FlowFileSinkClass *klass) {
  flow_class_describe(klass, "Table file sink", "Sink/File/Dataflow",
                      "Writes a table to a file, in the format of its extension. The file appears, or is replaced, "
                      "only once it is whole",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = linspace(0, 1, 5)\" "
                      "! flowfilesink location=example.csv");
  flow_class_add_file_settings(
      klass,
      "The file to write, such as out.csv, or out.csv.gz to pack it; - is standard output, and {rank} the MPI rank");
  flow_class_add_csv_writer_settings(klass);
  flow_class_add_json_writer_settings(klass);
  FLOW_SINK_CLASS(klass)->start = start;
}

static void flow_file_sink_init(G_GNUC_UNUSED FlowFileSink *self) {}
