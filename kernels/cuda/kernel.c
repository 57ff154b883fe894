#include "kernels/cuda/kernel.h"

#include "common/types/error.h"
#include "kernels/cuda/compiler.h"
#include "kernels/cuda/disk-cache.h"
#include "kernels/cuda/source.h"

#include <string.h>

/* A kernel's parameters may take 32,764 bytes. */
enum { MOST_KERNELS = 512, MOST_SLOTS = 1000 };
/* NVRTC cannot be interrupted, and beyond these it takes many minutes and gigabytes. */
enum { MOST_OPERATIONS = 32768, MOST_FOLDS = 1024 };

typedef struct {
  FlowKernel kernel;
  FlowGraph *graph; /* or NULL */
  GByteArray *identity;
  CUmodule module;
  guint64 last_use;
} Entry;

static guint hash_entry(gconstpointer data) {
  const Entry *entry = data;
  return g_direct_hash(entry->graph) + entry->identity->len;
}

static gboolean entries_equal(gconstpointer first, gconstpointer second) {
  const Entry *a = first;
  const Entry *b = second;
  return a->graph == b->graph && a->identity->len == b->identity->len &&
         memcmp(a->identity->data, b->identity->data, a->identity->len) == 0;
}

static void clear_entry(gpointer data) {
  Entry *entry = data;
  if (entry->module) {
    /* Only a full cache drops a kernel, and a launch of it may still be queued. */
    flow_driver.cuCtxSynchronize();
    flow_driver.cuModuleUnload(entry->module);
  }
  g_clear_pointer(&entry->graph, flow_graph_unref);
  g_byte_array_unref(entry->identity);
}

void flow_kernel_unref(FlowKernel *kernel) {
  g_atomic_rc_box_release_full(kernel, clear_entry);
}

/* The caller holds the GPU's lock. */
static FlowKernel *look_up(FlowGpu *gpu, const Entry *wanted) {
  Entry *entry = gpu->kernels ? g_hash_table_lookup(gpu->kernels, wanted) : NULL;
  if (!entry)
    return NULL;
  entry->last_use = ++gpu->kernel_uses;
  return g_atomic_rc_box_acquire(&entry->kernel);
}

static gint compare_entries(gconstpointer first, gconstpointer second) {
  return !entries_equal(first, second);
}

/* Waits for any other thread that is building the kernel. After NULL, the others wait for this one's `end_build`. */
static FlowKernel *find_or_claim(FlowGpu *gpu, Entry *wanted) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  FlowKernel *kernel = NULL;
  while (!(kernel = look_up(gpu, wanted)) && g_slist_find_custom(gpu->builds, wanted, compare_entries))
    g_cond_wait(&gpu->build_has_ended, &gpu->lock);
  if (!kernel)
    gpu->builds = g_slist_prepend(gpu->builds, wanted);
  return kernel;
}

/* After a failure, each thread that waited tries for itself, and so gets an error of its own. */
static void end_build(FlowGpu *gpu, const Entry *wanted) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  gpu->builds = g_slist_remove(gpu->builds, wanted);
  g_cond_broadcast(&gpu->build_has_ended);
}

/* Returns the kernel that had to make room, if any. */
static FlowKernel *remember(FlowGpu *gpu, Entry *entry) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  if (!gpu->kernels)
    gpu->kernels = g_hash_table_new(hash_entry, entries_equal);
  Entry *dropped = NULL;
  if (g_hash_table_size(gpu->kernels) >= MOST_KERNELS) {
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, gpu->kernels);
    for (gpointer other; g_hash_table_iter_next(&entries, &other, NULL);)
      if (!dropped || ((Entry *)other)->last_use < dropped->last_use)
        dropped = other;
  }
  if (dropped)
    g_hash_table_remove(gpu->kernels, dropped);
  entry->last_use = ++gpu->kernel_uses;
  g_hash_table_add(gpu->kernels, g_atomic_rc_box_acquire(entry));
  return (FlowKernel *)dropped;
}

static gboolean load_module(FlowCudaStream *stream, const FlowRecipe *recipe, FlowKernel *kernel, CUmodule *module,
                            GError **error) {
  gint64 began = flow_stats_clock();
  const char *target = stream->gpu->target;
  g_autofree char *source = flow_recipe_source(recipe, &kernel->shape);
  g_autofree char *digest = flow_compiler_digest(source, target);
  g_autoptr(GBytes) cached = flow_disk_cache_load(digest);
  gboolean is_cached = cached && FLOW_CUDA_MAKE(NULL, cuModuleLoadData, module, g_bytes_get_data(cached, NULL));
  if (!is_cached) {
    g_autoptr(GBytes) image = flow_compiler_compile(source, target, error);
    if (!image || !FLOW_CUDA_MAKE(error, cuModuleLoadData, module, g_bytes_get_data(image, NULL)))
      return FALSE;
    flow_disk_cache_store(digest, image);
  }
  flow_stats_report(&stream->base, is_cached ? FLOW_STAT_CACHE_LOAD : FLOW_STAT_COMPILATION, kernel->name,
                    recipe->view ? recipe->view->trail : NULL, flow_stats_clock() - began);
  return TRUE;
}

static gboolean check_size(guint count, guint most, const char *what, GError **error) {
  return count <= most || flow_fail(error, FLOW_ERROR_MEMORY,
                                    "One pass on the GPU can use at most %u %s, and this needs %u. "
                                    "Split the expression, or set device=cpu.",
                                    most, what, count);
}

static gboolean build(FlowCudaStream *stream, gconstpointer data, FlowKernel *kernel, CUmodule *module,
                      GError **error) {
  const FlowRecipe *recipe = data;
  if (!check_size(flow_recipe_slots(recipe), MOST_SLOTS, "columns, tables and parameters", error) ||
      !check_size(recipe->view ? recipe->view->graph->n_operations : 0, MOST_OPERATIONS, "operations", error) ||
      !check_size(recipe->reduction ? recipe->reduction->n_folds : 0, MOST_FOLDS, "running totals", error))
    return FALSE;
  kernel->name = flow_recipe_name(recipe);
  kernel->n_slots = flow_recipe_slots(recipe);
  kernel->n_outputs = flow_recipe_outputs(recipe);
  kernel->shape = flow_recipe_shape(recipe);
  g_autofree char *name = g_strdelimit(g_strconcat("flow_", flow_skeleton_name(recipe), NULL), "-", '_');
  int blocks = 0;
  if (!load_module(stream, recipe, kernel, module, error) ||
      !FLOW_CUDA(error, cuModuleGetFunction, &kernel->function, *module, name) ||
      !FLOW_CUDA(error, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, kernel->function,
                 (int)kernel->shape.threads, 0))
    return FALSE;
  kernel->resident_blocks = MAX(blocks, 1) * stream->gpu->multiprocessors;
  gboolean has_dynamic_memory =
      recipe->special ? recipe->special->has_dynamic_memory : recipe->dense == FLOW_DENSE_IN_BLOCK;
  return !has_dynamic_memory || FLOW_CUDA(error, cuFuncSetAttribute, kernel->function,
                                          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, stream->gpu->shared_bytes);
}

/* The kernel of this graph and the stream's `identity`. */
static FlowKernel *get(FlowCudaStream *stream, FlowGraph *graph, FlowKernelLoader load, gconstpointer data,
                       GError **error) {
  Entry wanted = {.graph = graph, .identity = stream->identity};
  g_autoptr(FlowKernel) kernel = find_or_claim(stream->gpu, &wanted);
  if (kernel)
    return g_steal_pointer(&kernel);

  Entry *entry = g_atomic_rc_box_new0(Entry);
  kernel = &entry->kernel;
  entry->graph = graph ? flow_graph_ref(graph) : NULL;
  entry->identity = g_byte_array_append(g_byte_array_new(), stream->identity->data, stream->identity->len);
  gboolean is_built = load(stream, data, kernel, &entry->module, error);
  FlowKernel *dropped = is_built ? remember(stream->gpu, entry) : NULL;
  end_build(stream->gpu, &wanted);
  g_clear_pointer(&dropped, flow_kernel_unref);
  return is_built ? g_steal_pointer(&kernel) : NULL;
}

FlowKernel *flow_kernel_get(FlowCudaStream *stream, const FlowRecipe *recipe, GError **error) {
  g_byte_array_set_size(stream->identity, 0);
  flow_recipe_identify(recipe, stream->identity);
  return get(stream, recipe->view ? recipe->view->graph : NULL, build, recipe, error);
}

FlowKernel *flow_kernel_get_other(FlowCudaStream *stream, const char *digest, FlowKernelLoader load, gconstpointer data,
                                  GError **error) {
  g_byte_array_set_size(stream->identity, 0);
  g_byte_array_append(stream->identity, (const guint8 *)digest, strlen(digest));
  return get(stream, NULL, load, data, error);
}
