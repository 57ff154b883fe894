#include "common/types/error.h"

GQuark flow_error_quark(void) {
  return g_quark_from_static_string("flow-error-quark");
}

gboolean flow_fail(GError **error, FlowError code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(FLOW_ERROR, code, format, arguments));
  va_end(arguments);
  return FALSE;
}
