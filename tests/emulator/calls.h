/* The way in for every call: one lock, the thread's context, the log, and failures that are injected. */
#pragma once

#include "tests/emulator/basics.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

enum { N_DEVICES = 2 };

struct CUctx_st {
  gboolean has_crashed; /* as after a kernel's fault: its work is dropped, and every call on it fails */
};

extern struct CUctx_st contexts[N_DEVICES];

typedef struct {
  CUresult result;
} Call;

/* Takes the lock. `failure` is the result if this call is the one to fail. */
Call call_begin(const char *name, CUresult failure, gboolean needs_context);
void call_end(Call *call);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Call, call_end)

#define BEGIN_ANY_CALL(failure, needs_context)                                                                         \
  g_auto(Call) call = call_begin(__func__, failure, needs_context);                                                    \
  if (call.result != CUDA_SUCCESS)                                                                                     \
  return call.result

#define BEGIN_CALL(failure) BEGIN_ANY_CALL(failure, TRUE)
#define BEGIN_CALL_WITHOUT_CONTEXT(failure) BEGIN_ANY_CALL(failure, FALSE)
/* As the driver may, it leaves rubbish in the handle if it fails. */
#define BEGIN_MAKING(handle)                                                                                           \
  *(handle) = GSIZE_TO_POINTER(0xbad0);                                                                                \
  BEGIN_CALL(CUDA_ERROR_OUT_OF_MEMORY)
/* A call that gives something back does so even as it fails, since its caller could do no more. */
#define BEGIN_RELEASE() g_auto(Call) call = call_begin(__func__, CUDA_ERROR_UNKNOWN, TRUE)

/* Faults unless the thread's context is `owner`, which made the `what`. */
void check_context(CUcontext owner, const char *what);
CUcontext current_context(void);
