#include "common/types/digits.h"

#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>

namespace {

template <typename Float> bool parse_float(const char *text, gsize length, Float *value) {
  const char *end = text + length;
  auto result = fast_float::from_chars(text, end, *value);
  // Versions differ on whether they report a number out of range, but all give it as zero or infinity.
  if (result.ec == std::errc::invalid_argument || result.ptr != end)
    return false;
  return !std::isinf(*value) || g_ascii_isalpha(end[-1]);
}

// Without an exponent, std::to_chars gives every digit of a large number, needed or not. Whole numbers get ".0", so
// that they read back as floats.
template <typename Float> gsize format_float(Float value, Float least_with_exponent, char *text) {
  Float size = std::fabs(value);
  bool plain = size == 0 || (size >= Float(1e-4) && size < least_with_exponent);
  auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char *end = std::to_chars(text, text + FLOW_TEXT_CAPACITY, std::isnan(value) ? size : value, format).ptr;
  if (plain && value == std::trunc(value)) {
    *end++ = '.';
    *end++ = '0';
  }
  return end - text;
}

} // namespace

[[gnu::flatten]] gboolean flow_digits_parse_f32(const char *text, gsize length, float *value) {
  return parse_float(text, length, value);
}

[[gnu::flatten]] gboolean flow_digits_parse_f64(const char *text, gsize length, double *value) {
  return parse_float(text, length, value);
}

gsize flow_digits_format_i64(gint64 value, char text[FLOW_TEXT_CAPACITY]) {
  return std::to_chars(text, text + FLOW_TEXT_CAPACITY, value).ptr - text;
}

gsize flow_digits_format_u64(guint64 value, char text[FLOW_TEXT_CAPACITY]) {
  return std::to_chars(text, text + FLOW_TEXT_CAPACITY, value).ptr - text;
}

gsize flow_digits_format_f32(float value, char text[FLOW_TEXT_CAPACITY]) {
  return format_float(value, 1e7F, text);
}

gsize flow_digits_format_f64(double value, char text[FLOW_TEXT_CAPACITY]) {
  return format_float(value, 1e16, text);
}
