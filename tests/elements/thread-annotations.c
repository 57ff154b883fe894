/* Preloaded under ThreadSanitizer, which cannot see GLib's futexes or the reference counts inside libraries. Each
 * function stands before the real one, and tells the sanitiser of the order that it makes. In a process that has no
 * sanitiser it tells nothing. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <link.h>
#include <string.h>

#undef g_once_init_enter
#undef g_once_init_leave

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((weak)) void __tsan_init(void);
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier) */

/* What this thread does next comes after each release() of the address so far. */
static void acquire(const volatile void *address) {
  if (__tsan_acquire)
    __tsan_acquire((void *)address);
}

static void release(const volatile void *address) {
  if (__tsan_release)
    __tsan_release((void *)address);
}

/* GLib's constructors take locks before the program's have started the sanitiser. */
static void *find(void *_Atomic *found, const char *name) {
  if (!*found) {
    if (__tsan_init)
      __tsan_init();
    *found = dlsym(RTLD_NEXT, name);
  }
  return *found;
}

#define REAL(name)                                                                                                     \
  __extension__({                                                                                                      \
    static void *_Atomic found;                                                                                        \
    (__typeof__(&(name)))find(&found, #name);                                                                          \
  })

/* Locks */

/* Every call to the emulator takes its one lock, which would put all threads in an order that a driver does not. */
static void acquire_lock(GMutex *mutex) {
  struct dl_find_object owner;
  if (_dl_find_object(mutex, &owner) != 0 || !strstr(owner.dlfo_link_map->l_name, "libflow-emulator"))
    acquire(mutex);
}

void g_mutex_lock(GMutex *mutex) {
  REAL(g_mutex_lock)(mutex);
  acquire_lock(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex) {
  gboolean is_locked = REAL(g_mutex_trylock)(mutex);
  if (is_locked)
    acquire_lock(mutex);
  return is_locked;
}

void g_mutex_unlock(GMutex *mutex) {
  release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
  release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  acquire_lock(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
  release(mutex);
  gboolean is_signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  acquire_lock(mutex);
  return is_signalled;
}

/* Queues */

void g_async_queue_push(GAsyncQueue *queue, gpointer data) {
  release(queue);
  REAL(g_async_queue_push)(queue, data);
}

gpointer g_async_queue_pop(GAsyncQueue *queue) {
  gpointer data = REAL(g_async_queue_pop)(queue);
  acquire(queue);
  return data;
}

gpointer g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout) {
  gpointer data = REAL(g_async_queue_timeout_pop)(queue, timeout);
  acquire(queue);
  return data;
}

/* Work for another thread */

typedef struct {
  GstElementCallAsyncFunc for_element;
  GstClockCallback for_clock;
  gpointer data;
  GDestroyNotify destroy;
} Errand;

static Errand *send_errand(Errand errand) {
  Errand *sent = g_memdup2(&errand, sizeof errand);
  release(sent);
  return sent;
}

static void run_for_element(GstElement *element, gpointer data) {
  const Errand *errand = data;
  acquire(errand);
  errand->for_element(element, errand->data);
}

static gboolean run_for_clock(GstClock *clock, GstClockTime time, GstClockID id, gpointer data) {
  const Errand *errand = data;
  acquire(errand);
  return errand->for_clock(clock, time, id, errand->data);
}

static void free_errand(gpointer data) {
  g_autofree Errand *errand = data;
  acquire(errand);
  if (errand->destroy)
    errand->destroy(errand->data);
}

void gst_element_call_async(GstElement *element, GstElementCallAsyncFunc func, gpointer user_data,
                            GDestroyNotify destroy_notify) {
  Errand *errand = send_errand((Errand){func, NULL, user_data, destroy_notify});
  REAL(gst_element_call_async)(element, run_for_element, errand, free_errand);
}

GstClockReturn gst_clock_id_wait_async(GstClockID id, GstClockCallback func, gpointer user_data,
                                       GDestroyNotify destroy_data) {
  Errand *errand = send_errand((Errand){NULL, func, user_data, destroy_data});
  return REAL(gst_clock_id_wait_async)(id, run_for_clock, errand, free_errand);
}

/* What is done once */

gboolean g_once_init_enter(volatile void *location) {
  gboolean is_first = REAL(g_once_init_enter)(location);
  acquire(location);
  return is_first;
}

void g_once_init_leave(volatile void *location, gsize result) {
  release(location);
  REAL(g_once_init_leave)(location, result);
}

#if GLIB_CHECK_VERSION(2, 80, 0)
#undef g_once_init_enter_pointer
#undef g_once_init_leave_pointer

gboolean g_once_init_enter_pointer(void *location) {
  gboolean is_first = REAL(g_once_init_enter_pointer)(location);
  acquire(location);
  return is_first;
}

void g_once_init_leave_pointer(void *location, gpointer result) {
  release(location);
  REAL(g_once_init_leave_pointer)(location, result);
}
#endif

typedef struct {
  GOnce *once;
  GThreadFunc function;
  gpointer argument;
} Call;

static gpointer call_and_release(gpointer data) {
  const Call *call = data;
  gpointer result = call->function(call->argument);
  release(call->once);
  return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg) {
  gpointer result = REAL(g_once_impl)(once, call_and_release, &(Call){once, func, arg});
  acquire(once);
  return result;
}

/* References */

gboolean g_atomic_ref_count_dec(gatomicrefcount *arc) {
  release(arc);
  gboolean is_last = REAL(g_atomic_ref_count_dec)(arc);
  if (is_last)
    acquire(arc);
  return is_last;
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box) {
  acquire(box);
  if (clear_box)
    clear_box(box);
}

void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func) {
  release(mem_block);
  clear_box = clear_func;
  REAL(g_atomic_rc_box_release_full)(mem_block, acquire_and_clear);
}

/* Drops a reference, unless it is the last: the library must do that, and then comes after all the others. */
static gboolean drop_unless_last(gpointer object, gint *references) {
  release(object);
  for (gint count = g_atomic_int_get(references); count > 1; count = g_atomic_int_get(references))
    if (g_atomic_int_compare_and_exchange(references, count, count - 1))
      return TRUE;
  acquire(object);
  return FALSE;
}

void gst_mini_object_unref(GstMiniObject *mini_object) {
  if (!drop_unless_last(mini_object, &mini_object->refcount))
    REAL(gst_mini_object_unref)(mini_object);
}

gboolean gst_mini_object_is_writable(const GstMiniObject *mini_object) {
  gboolean is_writable = REAL(gst_mini_object_is_writable)(mini_object);
  if (is_writable)
    acquire(mini_object);
  return is_writable;
}

/* Toggle references need the library to see each count, so this orders every drop after the earlier ones. */
void g_object_unref(gpointer object) {
  release(object);
  acquire(object);
  REAL(g_object_unref)(object);
}
