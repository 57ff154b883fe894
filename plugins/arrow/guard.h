/* C++ only: where Arrow's statuses and exceptions become GErrors. */
#pragma once

#include "common/types/error.h"

#include <arrow/status.h>

#include <exception>
#include <new>

/* The status of `work`, which may throw. Should even the report of that find no memory, the process ends, as in GLib.
 */
template <typename Work> arrow::Status flow_arrow_guard(Work work) noexcept {
  try {
    return work();
  } catch (const std::bad_alloc &) {
    return arrow::Status::OutOfMemory("out of memory");
  } catch (const std::exception &exception) {
    return arrow::Status::Invalid(exception.what());
  } catch (...) {
    return arrow::Status::UnknownError("an unknown fault");
  }
}

/* Sets `error` to "SUBJECT COMPLAINT: what Arrow said." That may quote any bytes of a file, at any length. */
inline gboolean flow_arrow_fail(GError **error, FlowError code, const char *subject, const char *complaint,
                                const arrow::Status &status) {
  g_autofree char *line = g_strndup(status.message().c_str(), 300);
  g_autofree char *said = g_utf8_make_valid(line, -1);
  for (char *c = said; *c; c++)
    *c = g_ascii_iscntrl(*c) ? ' ' : *c;
  g_strstrip(said);
  return flow_fail(error, status.IsOutOfMemory() ? FLOW_ERROR_MEMORY : code, "%s %s: %s%s", subject, complaint, said,
                   g_str_has_suffix(said, ".") ? "" : ".");
}

/* The failure of a call from Arrow back to C, which is reported as it was, and not as Arrow would word it. */
class FlowArrowCallback {
public:
  FlowArrowCallback() = default;
  FlowArrowCallback(const FlowArrowCallback &) = delete;
  FlowArrowCallback &operator=(const FlowArrowCallback &) = delete;
  ~FlowArrowCallback() { g_clear_error(&error_); }

  /* After one failure, no more calls are made. */
  template <typename Call> arrow::Status run(Call call) {
    has_failed_ = has_failed_ || !call(&error_);
    return has_failed_ ? arrow::Status::Cancelled("stopped") : arrow::Status::OK();
  }

  void stop() { has_failed_ = true; }

  /* Whether a call has failed, which it may do with no error. */
  bool report(GError **error) {
    if (error_)
      g_propagate_error(error, error_);
    error_ = nullptr;
    return has_failed_;
  }

private:
  bool has_failed_ = false;
  GError *error_ = nullptr;
};
