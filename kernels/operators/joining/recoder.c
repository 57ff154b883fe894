#include "kernels/operators/joining/recoder.h"

static void make_table(FlowRecoder *recoder, FlowWorkspace *work, FlowDictionary *from, FlowDictionary *to) {
  flow_recoder_clear(recoder);
  guint32 size = flow_dictionary_size(from);
  g_autofree guint32 *codes = g_new0(guint32, (gsize)size + 1);
  for (guint32 code = 0; code < size; code++) {
    gsize length;
    const char *text = flow_dictionary_get(from, code, &length);
    if (!flow_dictionary_find(to, text, length, &codes[code]))
      codes[code] = FLOW_NO_CODE;
  }
  recoder->table.type = FLOW_TYPE_U32;
  if (work->error || !flow_stream_upload_table(work->stream, FLOW_TYPE_U32, codes, MAX(size, 1),
                                               &recoder->table.binding, &work->error))
    return;
  recoder->from = flow_dictionary_ref(from);
  recoder->to = flow_dictionary_ref(to);
}

FlowRef flow_recode(FlowRecoder *recoder, FlowWorkspace *work, FlowRef code, FlowDictionary *from, FlowDictionary *to) {
  if (from == to)
    return code;
  if (recoder->from != from || recoder->to != to)
    make_table(recoder, work, from, to);
  return flow_work_gather(work, &recoder->table, code);
}

void flow_recoder_clear(FlowRecoder *recoder) {
  g_clear_pointer(&recoder->from, flow_dictionary_unref);
  g_clear_pointer(&recoder->to, flow_dictionary_unref);
  g_clear_pointer(&recoder->table.binding.storage, flow_storage_unref);
  *recoder = (FlowRecoder){0};
}
