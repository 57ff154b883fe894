/* With FLOW_TEST_CUDA_AWARE set, makes the program's MPI take addresses of GPU memory, by way of MPI's profiling
 * interface. As a real one does, it copies in the calling thread's context, and heeds no stream. It says on standard
 * error how many bytes it copied. One thread makes all these calls. */
#include "common/batch/lending.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/driver.h"

#include <mpi.h>
#include <stdio.h>

typedef struct {
  void *host;
  CUdeviceptr target; /* or 0 */
  gsize size;
} Staged;

static GHashTable *staged_by_request;

int MPIX_Query_cuda_support(void);
int MPIX_Query_cuda_support(void) {
  return g_getenv("FLOW_TEST_CUDA_AWARE") != NULL;
}

static gboolean is_on_gpu(const void *data) {
  FlowDevice *gpu = MPIX_Query_cuda_support() ? flow_cuda_open(FLOW_GPU_OF_RANK, &(gboolean){0}, NULL) : NULL;
  return gpu && flow_device_lending(gpu)->locate(gpu, data, 1) == FLOW_WHERE_DEVICE;
}

static void copy(const Staged *staged, CUdeviceptr source) {
  static CUstream stream;
  CUresult result = stream ? CUDA_SUCCESS : flow_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  g_assert(result == CUDA_SUCCESS);
  result = source ? flow_driver.cuMemcpyDtoHAsync(staged->host, source, staged->size, stream)
                  : flow_driver.cuMemcpyHtoDAsync(staged->target, staged->host, staged->size, stream);
  g_assert(result == CUDA_SUCCESS);
  result = flow_driver.cuStreamSynchronize(stream);
  g_assert(result == CUDA_SUCCESS);
  (void)fprintf(stderr, "cuda-aware: %s %" G_GSIZE_FORMAT "\n", source ? "sent" : "received", staged->size);
}

static Staged *stage(CUdeviceptr target, int size) {
  Staged *staged = g_new(Staged, 1);
  *staged = (Staged){NULL, target, size};
  CUresult result = flow_driver.cuMemHostAlloc(&staged->host, size, 0);
  g_assert(result == CUDA_SUCCESS);
  return staged;
}

static int remember(int result, MPI_Request request, Staged *staged) {
  if (!staged_by_request)
    staged_by_request = g_hash_table_new(NULL, NULL);
  g_hash_table_insert(staged_by_request, request, staged);
  return result;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  if (!is_on_gpu(buf))
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
  Staged *staged = stage(0, count);
  copy(staged, (CUdeviceptr)buf);
  int result = PMPI_Isend(staged->host, count, datatype, dest, tag, comm, request);
  return remember(result, *request, staged);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request) {
  if (!is_on_gpu(buf))
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
  Staged *staged = stage((CUdeviceptr)buf, count);
  int result = PMPI_Irecv(staged->host, count, datatype, source, tag, comm, request);
  return remember(result, *request, staged);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
  MPI_Request before = *request;
  int result = PMPI_Test(request, flag, status);
  g_autofree Staged *staged = NULL;
  if (*flag && staged_by_request && g_hash_table_steal_extended(staged_by_request, before, NULL, (gpointer *)&staged)) {
    if (staged->target)
      copy(staged, 0);
    flow_driver.cuMemFreeHost(staged->host);
  }
  return result;
}
