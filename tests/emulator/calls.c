#include "tests/emulator/calls.h"

enum { MOST_NESTING = 16 };

struct CUctx_st contexts[N_DEVICES];

static GMutex lock;
static guint n_calls, failing_call, crashing_call;
static gboolean is_logged;

static _Thread_local CUcontext stack[MOST_NESTING + 1]; /* the bottom is NULL */
static _Thread_local guint depth;

CUcontext current_context(void) {
  return stack[depth];
}

void check_context(CUcontext owner, const char *what) {
  if (current_context() && owner != current_context())
    fault("The %s belongs to another device.", what);
}

static CUresult decide(const char *name, CUresult failure, gboolean needs_context) {
  if (n_calls == failing_call)
    return failure;
  for (guint i = 0; n_calls == crashing_call && i < N_DEVICES; i++)
    contexts[i].has_crashed = TRUE;
  if (!needs_context)
    return CUDA_SUCCESS;
  if (current_context())
    return current_context()->has_crashed ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
  if (failing_call == 0 || n_calls < failing_call)
    fault("%s was called with no current context.", name);
  return CUDA_ERROR_INVALID_CONTEXT;
}

Call call_begin(const char *name, CUresult failure, gboolean needs_context) {
  g_mutex_lock(&lock);
  if (n_calls++ == 0) {
    failing_call = read_setting("FAIL_AT", 0);
    crashing_call = read_setting("CRASH_AT", 0);
    is_logged = read_setting("LOG", 0) != 0;
  }
  CUresult result = decide(name, failure, needs_context);
  if (is_logged)
    g_printerr("emulator: call %u %s%s\n", n_calls, name, result == CUDA_SUCCESS ? "" : " fails");
  return (Call){result};
}

void call_end(G_GNUC_UNUSED Call *call) {
  g_mutex_unlock(&lock);
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_INVALID_CONTEXT);
  if (depth == MOST_NESTING)
    fault("Contexts are pushed and not popped.");
  stack[++depth] = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
  BEGIN_RELEASE();
  if (depth == 0)
    fault("A context was popped that had not been pushed.");
  if (pctx)
    *pctx = stack[depth];
  depth--;
  return call.result;
}
