#include "common/formats/input.h"

#include <string.h>

enum { TASK_BYTES = 256 << 10 };

typedef struct {
  FlowFile *file;
  guint64 offset;
  guint8 *target;
  gsize size;
  GError *error; /* atomic: the first */
} Reading;

static void read_parts(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Reading *reading = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gsize begin = (gsize)task * TASK_BYTES;
    GError *error = NULL;
    if (reading->file->read(reading->file, reading->offset + begin, reading->target + begin,
                            MIN(reading->size - begin, TASK_BYTES), &error))
      continue;
    flow_tasks_cancel(tasks);
    if (!g_atomic_pointer_compare_and_exchange(&reading->error, NULL, error))
      g_error_free(error);
  }
}

gboolean flow_file_read_in_parallel(FlowFile *file, const FlowHost *host, guint64 offset, guint8 *target, gsize size,
                                    GError **error) {
  if (!file->is_parallel)
    return size == 0 || file->read(file, offset, target, size, error);
  Reading reading = {file, offset, target, size, NULL};
  host->run(read_parts, &reading, (guint)((size + TASK_BYTES - 1) / TASK_BYTES), 0.2 * (double)size);
  if (reading.error)
    g_propagate_error(error, reading.error);
  return reading.error == NULL;
}

typedef struct {
  FlowInput base;
  const FlowHost *host;
} FileInput;

static gssize read_file(FlowInput *input, guint8 *target, gsize size, GError **error) {
  gsize count = MIN(size, input->file->size - input->position);
  if (!flow_file_read_in_parallel(input->file, ((FileInput *)input)->host, input->position, target, count, error))
    return -1;
  input->position += count;
  input->has_ended = count < size;
  return (gssize)count;
}

static gboolean skip_file(FlowInput *input, guint64 size) {
  if (size > input->file->size - input->position)
    return FALSE;
  input->position += size;
  return TRUE;
}

static void free_input(FlowInput *input) {
  g_free(input);
}

FlowInput *flow_input_new_for_file(FlowFile *file, const FlowHost *host) {
  FileInput *self = g_new(FileInput, 1);
  *self = (FileInput){{read_file, free_input, .file = file, .skip = skip_file}, host};
  return &self->base;
}

typedef struct {
  FlowInput base;
  FlowInput *below;
  guint8 first[FLOW_PEEK_SIZE];
  gsize peeked, given;
} Peekable;

static gssize read_peekable(FlowInput *input, guint8 *target, gsize size, GError **error) {
  Peekable *self = (Peekable *)input;
  gsize early = MIN(size, self->peeked - self->given);
  if (early > 0)
    memcpy(target, self->first + self->given, early);
  self->given += early;
  if (early == size)
    return (gssize)size;
  gssize count = flow_input_read(self->below, target + early, size - early, error);
  input->has_ended = self->below->has_ended;
  return count < 0 ? -1 : (gssize)early + count;
}

static gboolean skip_peekable(FlowInput *input, guint64 size) {
  Peekable *self = (Peekable *)input;
  return self->given == self->peeked && flow_input_skip(self->below, size);
}

FlowInput *flow_input_new_peekable(FlowInput *below) {
  Peekable *self = g_new(Peekable, 1);
  *self = (Peekable){{read_peekable, free_input, .name = below->name, .file = below->file, .skip = skip_peekable},
                     .below = below};
  return &self->base;
}

gssize flow_input_peek(FlowInput *peekable, const guint8 **bytes, gboolean *is_all, GError **error) {
  Peekable *self = (Peekable *)peekable;
  gsize wanted = FLOW_PEEK_SIZE - self->peeked;
  gssize count = wanted ? flow_input_read(self->below, self->first + self->peeked, wanted, error) : 0;
  if (count < 0)
    return -1;
  self->peeked += count;
  *bytes = self->first;
  *is_all = self->peeked == FLOW_PEEK_SIZE || self->below->has_ended;
  return (gssize)self->peeked;
}
