#include "plugins/base/inlet.h"

#include "common/types/error.h"
#include "plugins/base/caps.h"
#include "plugins/base/memory.h"

gboolean flow_inlet_set_caps(FlowInlet *inlet, const GstCaps *caps, GError **error) {
  flow_inlet_reset(inlet);
  inlet->schema = flow_caps_to_schema(caps, error);
  return inlet->schema != NULL;
}

static gboolean check_batch(FlowInlet *inlet, const FlowBatch *batch, GError **error) {
  if (!batch)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "The input is bytes, not rows of a table. "
                     "Put a decoder such as flowcsvdec before this element, or use flowfilesrc.");
  if (!inlet->schema)
    return flow_fail(error, FLOW_ERROR_DATA, "Rows arrived with no caps before them.");
  if (!flow_schema_equal(batch->schema, inlet->schema)) {
    g_autofree char *found = flow_schema_to_string(batch->schema);
    g_autofree char *promised = flow_schema_to_string(inlet->schema);
    if (g_str_equal(found, promised))
      return flow_fail(error, FLOW_ERROR_DATA,
                       "A buffer has the columns of its caps, but not their other fields. Give an appsrc its wrapper's "
                       "own caps, and put flowframe after it for frames.");
    return flow_fail(error, FLOW_ERROR_DATA, "A buffer of %s does not match its caps, which are for %s.", found,
                     promised);
  }
  g_clear_pointer(&inlet->checked, flow_schema_unref);
  inlet->checked = flow_schema_ref(batch->schema);
  return TRUE;
}

FlowBatch *flow_inlet_get_batch(FlowInlet *inlet, GstBuffer *buffer, GError **error) {
  FlowBatch *batch = flow_buffer_get_batch(buffer);
  if (G_LIKELY(batch && batch->schema == inlet->checked))
    return batch;
  return check_batch(inlet, batch, error) ? batch : NULL;
}

void flow_inlet_reset(FlowInlet *inlet) {
  g_clear_pointer(&inlet->schema, flow_schema_unref);
  g_clear_pointer(&inlet->checked, flow_schema_unref);
}
