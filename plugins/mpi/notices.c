#include "plugins/mpi/notices.h"

#include "common/types/job.h"

#include <string.h>

typedef struct {
  FlowNotice notice;
  int count;
  MPI_Request requests[];
} Sending;

static gboolean send_to(const FlowNotices *notices, Sending *sending, int size, int rank, GError **error) {
  MPI_Request request = MPI_REQUEST_NULL;
  int result = MPI_Isend(&sending->notice, size, MPI_BYTE, rank, FLOW_NOTICE_TAG, notices->communicator, &request);
  sending->requests[sending->count++] = request; /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it is polled later */
  return flow_mpi_check(result, error);
}

gboolean flow_notices_announce(FlowNotices *notices, FlowNotice notice, const char *text, GError **error) {
  const FlowJob *job = flow_job();
  Sending *sending = g_malloc0(sizeof *sending + job->size * sizeof(MPI_Request));
  g_queue_push_tail(&notices->sending, sending);
  sending->notice = notice;
  g_strlcpy(sending->notice.text, text ? text : "", sizeof notice.text);
  int size = (int)(offsetof(FlowNotice, text) + strlen(sending->notice.text) + 1);
  gboolean is_good = TRUE;
  for (guint rank = 0; is_good && rank < job->size; rank++)
    is_good = rank == job->rank || send_to(notices, sending, size, (int)rank, error);
  return is_good;
}

static gboolean forget_sent(FlowNotices *notices, GError **error) {
  for (int is_sent = TRUE; is_sent && notices->sending.head;) {
    Sending *sending = notices->sending.head->data;
    if (!flow_mpi_check(MPI_Testall(sending->count, sending->requests, &is_sent, MPI_STATUSES_IGNORE), error))
      return FALSE;
    if (is_sent)
      g_free(g_queue_pop_head(&notices->sending));
  }
  return TRUE;
}

gboolean flow_notices_poll(FlowNotices *notices, FlowNotice *notice, int *sender, GError **error) {
  int has_come = FALSE;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  if (!forget_sent(notices, error) ||
      !flow_mpi_check(MPI_Improbe(MPI_ANY_SOURCE, FLOW_NOTICE_TAG, notices->communicator, &has_come, &message, &status),
                      error))
    return FALSE;
  *sender = has_come ? status.MPI_SOURCE : -1;
  return !has_come || flow_mpi_check(MPI_Mrecv(notice, sizeof *notice, MPI_BYTE, &message, MPI_STATUS_IGNORE), error);
}
