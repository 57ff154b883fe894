#include "common/formats/text/rounds.h"

#include "common/formats/text/lanes.h"
#include "common/types/error.h"

#include <stdlib.h>
#include <sys/mman.h>

/* In grains. Several for each thread even out the work. The first round is short, since it may be all that is needed.
 */
enum { FIRST_ROUND = 4, GRAINS_A_THREAD = 8, SHORTEST_ROUND = 32, LONGEST_ROUND = 256 };
enum { HUGE_PAGE = 2 << 20 };

static const double nanoseconds_a_byte = 1.5;

void flow_rounds_begin(FlowRounds *rounds, FlowInput *input, const FlowHost *host) {
  *rounds = (FlowRounds){.line = 1,
                         .stretches = rounds->stretches,
                         .host = host,
                         .input = input,
                         .memory = rounds->memory,
                         .capacity = rounds->capacity,
                         .wanted = FIRST_ROUND * host->grain};
}

void flow_rounds_clear(FlowRounds *rounds) {
  free(rounds->memory);
  g_free(rounds->stretches);
  *rounds = (FlowRounds){0};
}

/* Puts the text at the start of memory that has room for `wanted` bytes. */
static gboolean make_room(FlowRounds *rounds, GError **error) {
  void *memory = rounds->memory;
  if (rounds->capacity < rounds->wanted) {
    gsize size = rounds->wanted + (gsize)3 * FLOW_ROUND_PADDING;
    if (posix_memalign(&memory, size > HUGE_PAGE ? HUGE_PAGE : FLOW_ROUND_PADDING, size) != 0)
      return flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory: there is no room for the text that is being read.");
    if (size > HUGE_PAGE)
      madvise(memory, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    memset(memory, 0, FLOW_ROUND_PADDING);
    rounds->capacity = rounds->wanted;
  }
  char *text = (char *)memory + FLOW_ROUND_PADDING;
  if (rounds->size > 0 && rounds->text != text)
    memmove(text, rounds->text, rounds->size);
  if (memory != rounds->memory)
    free(rounds->memory);
  rounds->memory = memory;
  rounds->text = text;
  return TRUE;
}

/* A row that ended in CR has gone, so an LF that comes first is part of that line end. */
static void finish_line_end(FlowRounds *rounds) {
  if (!rounds->follows_return || rounds->size == 0)
    return;
  rounds->follows_return = FALSE;
  if (*rounds->text == '\n') {
    rounds->text++;
    rounds->size--;
    rounds->offset++;
  }
}

static gboolean read_more(FlowRounds *rounds, gboolean *is_full, GError **error) {
  if (!make_room(rounds, error))
    return FALSE;
  char *end = rounds->memory + FLOW_ROUND_PADDING + rounds->size;
  gsize room = rounds->wanted - rounds->size;
  gssize count = flow_input_read(rounds->input, end, room, error);
  if (count < 0)
    return FALSE;
  *is_full = (gsize)count == room;
  rounds->is_final = !*is_full && rounds->input->has_ended;
  if (rounds->is_final && rounds->size + count > 0 && end[count - 1] != '\n' && end[count - 1] != '\r')
    end[count++] = '\n';
  memset(end + count, 0, FLOW_ROUND_PADDING);
  rounds->size += count;
  finish_line_end(rounds);
  return TRUE;
}

/* A long row that comes in small parts is not gone through again for each. */
static gboolean may_have_row(FlowRounds *rounds) {
  gsize from = rounds->seen;
  rounds->seen = rounds->size;
  if (from == rounds->size)
    return FALSE;
  if (rounds->awaited)
    return memchr(rounds->text + from, rounds->awaited, rounds->size - from) != NULL;
  return flow_rounds_count_lines(rounds, from, rounds->size) > 0;
}

FlowRead flow_rounds_fill(FlowRounds *rounds, FlowHaste haste, GError **error) {
  gboolean is_full = FALSE;
  if (rounds->has_rest && rounds->size > 0)
    return FLOW_READ_BUSY;
  if (!rounds->is_final && !read_more(rounds, &is_full, error))
    return FLOW_READ_FAILED;
  if (rounds->is_final)
    return rounds->size > 0 ? FLOW_READ_BUSY : FLOW_READ_END;
  return is_full || (haste != FLOW_HASTE_NONE && may_have_row(rounds)) ? FLOW_READ_BUSY : FLOW_READ_HUNGRY;
}

/* From the start of the text to where the share begins or ends, whichever is next. */
static guint64 measure_to_edge(const FlowRounds *rounds) {
  const FlowShare *share = rounds->input->share;
  return !share ? FLOW_BEYOND : (flow_rounds_is_before_share(rounds) ? share->begin : share->end) - rounds->offset;
}

guint flow_rounds_plan(FlowRounds *rounds, gsize limit, gsize least_size) {
  guint64 edge = measure_to_edge(rounds);
  rounds->cut = edge < limit ? edge : 0;
  limit = MIN(limit, edge);
  guint count = (guint)MAX(limit / (least_size ? least_size : rounds->host->grain), 1);
  rounds->stretches = g_renew(FlowStretch, rounds->stretches, count);
  for (guint i = 0; i < count; i++)
    rounds->stretches[i] = (FlowStretch){.index = i, .begin = limit * i / count, .limit = limit * (i + 1) / count};
  rounds->n_stretches = count;
  return count;
}

static gsize find_line_end(const FlowRounds *rounds, gsize place, gsize limit) {
  for (; place < limit; place += FLOW_LANES) {
    FlowLanes bytes = flow_lanes_load(rounds->text + place);
    guint32 ends = flow_lanes_bits((bytes == '\n') | (bytes == '\r'));
    if (ends)
      return MIN(place + (gsize)__builtin_ctz(ends), limit);
  }
  return limit;
}

static gsize pass_line_end(const FlowRounds *rounds, gsize end) {
  return MIN(end + 1 + (rounds->text[end] == '\r' && rounds->text[end + 1] == '\n'), rounds->size);
}

gsize flow_rounds_next_line(const FlowRounds *rounds, gsize place) {
  return pass_line_end(rounds, find_line_end(rounds, place, rounds->size));
}

gint64 flow_rounds_count_lines(const FlowRounds *rounds, gsize begin, gsize end) {
  gint64 lines = 0;
  for (gsize at = find_line_end(rounds, begin, end); at < end;
       at = find_line_end(rounds, pass_line_end(rounds, at), end))
    lines++;
  return lines;
}

typedef struct {
  FlowRounds *rounds;
  const FlowRoundHooks *hooks;
  gpointer owner;
} Job;

static void work_from(const Job *job, FlowStretch *stretch, gsize begin, guint worker) {
  FlowStretch own = {.index = stretch->index, .begin = begin, .limit = stretch->limit, .end = begin};
  job->hooks->work(job->owner, &own, worker);
  *stretch = own;
}

static void work_on_stretches(gpointer data, FlowTasks *tasks, guint worker) {
  const Job *job = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    FlowStretch *stretch = &job->rounds->stretches[task];
    gsize begin = stretch->begin;
    if (task > 0 && !job->hooks->ignores_lines)
      begin = pass_line_end(job->rounds, find_line_end(job->rounds, stretch->begin - 1, stretch->limit));
    if (task > 0 && begin < stretch->limit && job->hooks->find_start)
      begin = job->hooks->find_start(job->owner, begin, stretch->limit, worker);
    work_from(job, stretch, begin, worker);
  }
}

void flow_rounds_run(FlowRounds *rounds, const FlowRoundHooks *hooks, gpointer owner) {
  Job job = {rounds, hooks, owner};
  rounds->host->run(work_on_stretches, &job, rounds->n_stretches, nanoseconds_a_byte * (double)rounds->size);
  gsize begin = 0;
  gint64 line = rounds->line;
  for (guint i = 0; i < rounds->n_stretches; i++) {
    FlowStretch *stretch = &rounds->stretches[i];
    if (stretch->begin != begin)
      work_from(&job, stretch, begin, 0);
    stretch->first_line = line;
    line += stretch->lines;
    begin = stretch->end;
    if (stretch->is_last || stretch->end < stretch->limit)
      rounds->n_stretches = i + 1;
  }
  rounds->stretches[rounds->n_stretches - 1].is_last |= rounds->cut > 0 && begin >= rounds->cut;
}

void flow_rounds_skip(FlowRounds *rounds, gsize size, gint64 lines) {
  rounds->follows_return |= size > 0 && rounds->text[size - 1] == '\r';
  rounds->text += size;
  rounds->size -= size;
  rounds->offset += size;
  rounds->line += lines;
  rounds->seen = 0;
  rounds->awaited = 0;
  rounds->has_rest = TRUE;
  finish_line_end(rounds);
}

void flow_rounds_postpone(FlowRounds *rounds) {
  const FlowHost *host = rounds->host;
  gsize usual = host->grain * CLAMP(GRAINS_A_THREAD * host->threads, SHORTEST_ROUND, LONGEST_ROUND);
  const FlowShare *share = rounds->input->share;
  /* A grain beyond a share most likely finishes its last row. */
  if (share && share->end < rounds->offset + usual)
    usual = MAX(share->end, rounds->offset) - rounds->offset + host->grain;
  rounds->has_rest = FALSE;
  rounds->seen = rounds->size;
  rounds->awaited = 0;
  /* A feed that never fills its memory is not given more. */
  if (rounds->text + rounds->size + 1 >= rounds->memory + FLOW_ROUND_PADDING + rounds->wanted)
    rounds->wanted = MAX(usual, 2 * rounds->size);
}

void flow_rounds_advance(FlowRounds *rounds) {
  const FlowStretch *last = &rounds->stretches[rounds->n_stretches - 1];
  flow_rounds_skip(rounds, last->end, last->first_line + last->lines - rounds->line);
  if (!last->is_last || rounds->size == 0)
    flow_rounds_postpone(rounds);
}

gboolean flow_rounds_set_landmark(const FlowRounds *rounds, const FlowStretch *stretch, gint64 objects) {
  FlowShare *share = rounds->input->share;
  guint64 offset = rounds->offset + stretch->end;
  if (offset > share->begin)
    return FALSE;
  share->landmark =
      (FlowLandmark){share->input, offset, stretch->first_line + stretch->lines, objects, share->rows_passed};
  return TRUE;
}

gboolean flow_rounds_approach_landmark(FlowRounds *rounds) {
  const FlowShare *share = rounds->input->share;
  if (!share || share->landmark.input != share->input || rounds->offset >= share->landmark.offset)
    return FALSE;
  const FlowLandmark *landmark = &share->landmark;
  flow_rounds_skip(rounds, MIN(rounds->size, landmark->offset - rounds->offset), landmark->line - rounds->line);
  if (rounds->size == 0)
    flow_rounds_postpone(rounds);
  /* The byte before the landmark is read, since it may be the CR of a CRLF. */
  if (rounds->offset + 1 < landmark->offset && flow_input_skip(rounds->input, landmark->offset - 1 - rounds->offset)) {
    rounds->offset = landmark->offset - 1;
    rounds->follows_return = FALSE;
  }
  return TRUE;
}
