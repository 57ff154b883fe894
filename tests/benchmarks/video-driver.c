/* flow-video-benchmark: times a pipeline from video to video, on frames that were made beforehand.
 *
 *   flow-video-benchmark 'videotestsrc num-buffers=8' 'flowfrommedia ! flowmap expr="r = 255 - r" ! flowtomedia'
 *
 * The first pipeline's frames are pushed into the second, round after round. As many of the latest results are kept, so
 * that neither input nor output stays in a cache. The clock starts when two rounds have come out, since pools grow
 * until then, and stops at EOS, before which flowtomedia waits for the device. Times are for one frame. */
#include <gst/video/video.h>
#include <stdlib.h>

#include "common/types/error.h"
#include "tests/benchmarks/rig.h"

enum { UNTIMED_ROUNDS = 2 };

typedef struct {
  char *output;
  gint rounds, runs;
} Options;

/* What comes out of a pipeline. */
typedef struct {
  GstElement *pipeline;
  GstCaps *caps;
  GQueue frames;
  guint most_frames, count;
  double start, end;
} Film;

static void clear_film(Film *film) {
  g_queue_clear_full(&film->frames, (GDestroyNotify)gst_buffer_unref);
  gst_clear_caps(&film->caps);
  gst_clear_object(&film->pipeline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Film, clear_film)

static GstFlowReturn receive_frame(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstBuffer *frame) {
  Film *film = gst_pad_get_element_private(pad);
  g_queue_push_tail(&film->frames, frame);
  if (film->frames.length > film->most_frames)
    gst_buffer_unref(g_queue_pop_head(&film->frames));
  if (++film->count == UNTIMED_ROUNDS * film->most_frames)
    film->start = rig_now();
  return GST_FLOW_OK;
}

static gboolean receive_event(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event) {
  Film *film = gst_pad_get_element_private(pad);
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    gst_caps_replace(&film->caps, caps);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    film->end = rig_now();
    gst_element_post_message(film->pipeline, gst_message_new_eos(GST_OBJECT(film->pipeline)));
  }
  gst_event_unref(event);
  return TRUE;
}

static void push_rounds(GstPad *pad, const Film *input, gint rounds) {
  rig_begin_stream(pad, input->caps);
  for (gint round = 0; round < rounds; round++)
    for (const GList *link = input->frames.head; link; link = link->next)
      if (gst_pad_push(pad, gst_buffer_ref(link->data)) != GST_FLOW_OK)
        return;
  gst_pad_push_event(pad, gst_event_new_eos());
}

/* `input` is NULL for a pipeline with its own source. */
static gboolean record(Film *film, const char *description, const Film *input, gint rounds, GError **error) {
  *film = (Film){rig_build_pipeline(description, error), .most_frames = input ? input->frames.length : G_MAXINT};
  g_autoptr(GstPad) source = gst_object_ref_sink(gst_pad_new("input", GST_PAD_SRC));
  g_autoptr(GstPad) sink = gst_object_ref_sink(gst_pad_new("results", GST_PAD_SINK));
  gst_pad_set_element_private(sink, film);
  gst_pad_set_chain_function(sink, receive_frame);
  gst_pad_set_event_function(sink, receive_event);
  if (!film->pipeline || !rig_attach(film->pipeline, sink, error) ||
      (input && !rig_attach(film->pipeline, source, error)))
    return FALSE;
  if (gst_element_set_state(film->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE && input)
    push_rounds(source, input, rounds);
  return rig_finish(film->pipeline, error) &&
         (film->count > 0 || flow_fail(error, FLOW_ERROR_DATA, "No frame came out of %s.", description));
}

/* In GStreamer's default layout, whatever the frames' own. */
static gboolean save(const Film *film, const char *path, GError **error) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, film->caps))
    return flow_fail(error, FLOW_ERROR_DATA, "The result is not video.");
  gsize size = film->frames.length * info.size;
  g_autofree char *bytes = g_malloc0(size);
  char *place = bytes;
  for (const GList *link = film->frames.head; link; link = link->next, place += info.size) {
    g_autoptr(GstBuffer) plain = gst_buffer_new_wrapped_full(0, place, info.size, 0, info.size, NULL, NULL);
    GstVideoFrame from;
    GstVideoFrame to;
    if (!gst_video_frame_map(&from, &info, link->data, GST_MAP_READ))
      return flow_fail(error, FLOW_ERROR_READ, "A frame cannot be read.");
    gst_video_frame_map(&to, &info, plain, GST_MAP_WRITE);
    gst_video_frame_copy(&to, &from);
    gst_video_frame_unmap(&to);
    gst_video_frame_unmap(&from);
  }
  return g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

static gboolean benchmark(const Options *options, const char *source, const char *description, GError **error) {
  g_auto(Film) input = {0};
  g_auto(Film) output = {0};
  if (!record(&input, source, NULL, 0, error))
    return FALSE;
  g_autofree double *times = g_new(double, options->runs);
  for (gint run = 0; run < options->runs; run++) {
    clear_film(&output);
    if (!record(&output, description, &input, UNTIMED_ROUNDS + options->rounds, error))
      return FALSE;
    if (output.count != (UNTIMED_ROUNDS + options->rounds) * input.count)
      return flow_fail(error, FLOW_ERROR_DATA, "The pipeline must give a frame for each frame.");
    times[run] = (output.end - output.start) / options->rounds / input.count;
  }
  rig_print_times(times, options->runs);
  return !options->output || save(&output, options->output, error);
}

static gboolean parse_options(Options *options, int *argc, char ***argv, GError **error) {
  const GOptionEntry entries[] = {
      {"rounds", 0, 0, G_OPTION_ARG_INT, &options->rounds, "Timed rounds of all the frames in a run (25)", "N"},
      {"runs", 0, 0, G_OPTION_ARG_INT, &options->runs, "Runs, each with a new pipeline (9)", "N"},
      {"output", 0, 0, G_OPTION_ARG_FILENAME, &options->output, "Write the last round's results here", "FILE"},
      G_OPTION_ENTRY_NULL,
  };
  g_autoptr(GOptionContext) context = g_option_context_new("SOURCE PIPELINE");
  g_option_context_add_main_entries(context, entries, NULL);
  if (!g_option_context_parse(context, argc, argv, error))
    return FALSE;
  if (*argc != 3)
    return flow_fail(error, FLOW_ERROR_SETTING, "Give the source and the pipeline as an argument each, in quotes.");
  return (options->rounds >= 1 && options->runs >= 1) ||
         flow_fail(error, FLOW_ERROR_SETTING, "--rounds and --runs must be at least 1.");
}

int main(int argc, char **argv) {
  static Options options = {.rounds = 25, .runs = 9};
  g_autoptr(GError) error = NULL;
  if (parse_options(&options, &argc, &argv, &error) && gst_init_check(NULL, NULL, &error) &&
      benchmark(&options, argv[1], argv[2], &error))
    return EXIT_SUCCESS;
  g_printerr("flow-video-benchmark: %s\n", error ? error->message : "failed");
  return EXIT_FAILURE;
}
