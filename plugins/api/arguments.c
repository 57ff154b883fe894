#include "plugins/api/arguments.h"

#include "common/types/error.h"
#include "common/types/suggest.h"
#include "kernels/cpu/threads.h"
#include "kernels/operators/devices.h"
#include "plugins/base/messages.h"

gboolean flow_api_report(const GError *failure, GError **error) {
  if (failure)
    g_propagate_error(error, flow_error_translate(failure));
  return !failure;
}

FlowStream *flow_api_open(const char *device, const char *owner, GError **error) {
  /* A pointer is of no use to someone who does not know where it points. */
  if (g_str_equal(device, "auto") || !flow_devices_check_name(device, NULL)) {
    flow_fail(error, FLOW_ERROR_SETTING, "The device must be cpu, cuda or cuda:N, not '%s'.", device);
    return NULL;
  }
  FlowDevice *opened = flow_devices_open(device, NULL, error);
  FlowStream *stream = opened ? flow_stream_new(opened, owner, error) : NULL;
  if (stream)
    stream->run = flow_threads_run;
  return stream;
}

gint flow_api_find(const FlowSchema *schema, const char *name, GError **error) {
  gint index = flow_schema_find(schema, name);
  if (index >= 0)
    return index;
  g_autofree const char **names = g_new(const char *, schema->n_fields);
  for (guint i = 0; i < schema->n_fields; i++)
    names[i] = schema->fields[i].name;
  const char *reason = flow_schema_find_unread(schema, name);
  const char *nearest = flow_suggest(name, names, schema->n_fields);
  g_autofree char *fields = flow_schema_to_string(schema);
  if (reason)
    flow_fail(error, FLOW_ERROR_SETTING, "Column '%s' %s", name, reason);
  else if (nearest)
    flow_fail(error, FLOW_ERROR_SETTING, "There is no column '%s'. Did you mean '%s'?", name, nearest);
  else
    flow_fail(error, FLOW_ERROR_SETTING, "There is no column '%s'. The columns are %s.", name, fields);
  return -1;
}
