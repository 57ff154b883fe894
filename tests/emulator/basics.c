#include "tests/emulator/basics.h"

#include "common/expr/scalar.h"
#include "common/types/decimal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

void fault(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_printerr("emulator: FAULT: %s\n", g_strdup_vprintf(format, arguments));
  va_end(arguments);
  abort();
}

guint read_setting(const char *name, guint otherwise) {
  g_autofree char *variable = g_strconcat("FLOW_EMULATOR_", name, NULL);
  const char *text = g_getenv(variable);
  guint64 value = otherwise;
  if (text && !flow_decimal_parse_within(text, 0, G_MAXUINT, &value))
    fault("%s must be a whole number, not '%s'.", variable, text);
  return (guint)value;
}

void *reserve(void *address, gsize size, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  void *start = mmap(address, size, protection, flags, -1, 0);
  if (start == MAP_FAILED)
    fault("Cannot map %zu bytes: %s.", size, g_strerror(errno));
  return start;
}

guint random_below(guint end) {
  static guint64 counter;
  if (G_UNLIKELY(counter == 0))
    counter = (guint64)read_setting("SEED", 0) << 32;
  return (guint)((flow_mix_u64(++counter) >> 32) * end >> 32);
}
