#include "common/formats/text/encoding.h"

#include "common/formats/text/lanes.h"
#include "common/types/error.h"

#include <errno.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define WESTERN "WINDOWS-1252"

enum {
  BLOCK = 64 << 10,
  MOST_GROWTH = 4,         /* bytes of UTF-8 for one of any encoding */
  LONGEST_WESTERN_RUN = 4, /* of bytes outside ASCII; other scripts have whole words of them */
};

typedef enum { AT_START, IN_ASCII, AT_FIRST_ACCENT, IN_UTF8, CONVERTING, UNABLE } State;

typedef struct {
  FlowInput base;
  FlowInput *below;
  const FlowFormatOptions *options;
  State state;
  GIConv converter;
  const char *encoding;
  gboolean is_guess, may_warn, owes_warning, has_output;
  GString *held;  /* read from below, and not converted yet */
  GString *ready; /* converted */
  gsize given;    /* of `ready` */
  guint64 offset; /* in the input, of `held` */
  guint64 total;  /* that it has given or skipped */
  FlowTextFacts recalled;
} Decoder;

static gboolean is_unset(const char *encoding) {
  return !encoding || g_ascii_strcasecmp(encoding, "auto") == 0;
}

gboolean flow_encoding_check(const char *encoding, GError **error) {
  g_autofree char *nothing = is_unset(encoding) ? NULL : g_convert("", 0, "UTF-8", encoding, NULL, NULL, NULL);
  return is_unset(encoding) || (nothing && *encoding) ||
         flow_fail(error, FLOW_ERROR_SETTING, "There is no encoding '%s'. `iconv -l` lists them.", encoding);
}

static void start_converting(Decoder *self, const char *encoding) {
  self->encoding = encoding;
  self->converter = g_iconv_open("UTF-8", encoding);
  /* The C library's converters are modules, which a small installation may lack. */
  self->state = (gintptr)self->converter == -1 ? UNABLE : CONVERTING;
}

/* In a pattern, `a` stands for a character of ASCII text and `0` for a NUL. */
static FlowMatch match_pattern(const char *pattern, const guint8 *bytes, gsize size, gboolean is_all) {
  for (gsize i = 0; i < size && pattern[i]; i++) {
    gboolean is_text = g_ascii_isprint(bytes[i]) || g_ascii_isspace(bytes[i]);
    if (pattern[i] == 'a' ? !is_text : bytes[i] != (pattern[i] == '0' ? 0 : (guint8)pattern[i]))
      return FLOW_MATCH_NO;
  }
  return size >= strlen(pattern) ? FLOW_MATCH_YES : is_all ? FLOW_MATCH_NO : FLOW_MATCH_MAYBE;
}

static gboolean look_at_start(Decoder *self, GError **error) {
  static const char *const signs[][2] = {
      {BYTE_ORDER_MARK, NULL},  {"\377\37600", "UTF-32LE"}, {"00\376\377", "UTF-32BE"},
      {"\377\376", "UTF-16LE"}, {"\376\377", "UTF-16BE"},   {"a000", "UTF-32LE"},
      {"000a", "UTF-32BE"},     {"a0a0", "UTF-16LE"},       {"0a0a", "UTF-16BE"},
  };
  const char *named = self->options->encoding;
  gboolean is_utf8 = named && (g_ascii_strcasecmp(named, "UTF-8") == 0 || g_ascii_strcasecmp(named, "UTF8") == 0);
  const guint8 *bytes = NULL;
  gboolean is_all = FALSE;
  gssize size = flow_input_peek(self->below, &bytes, &is_all, error);
  if (size < 0)
    return FALSE;
  gsize n_signs = is_unset(named) ? G_N_ELEMENTS(signs) : (gsize)is_utf8;
  for (gsize i = 0; i < n_signs; i++) {
    FlowMatch match = match_pattern(signs[i][0], bytes, size, is_all);
    if (match == FLOW_MATCH_NO)
      continue;
    if (match == FLOW_MATCH_YES && signs[i][1]) {
      start_converting(self, signs[i][1]);
    } else if (match == FLOW_MATCH_YES) {
      char mark[sizeof BYTE_ORDER_MARK - 1];
      self->state = IN_UTF8;
      return flow_input_read(self->below, mark, sizeof mark, error) >= 0;
    }
    return TRUE;
  }
  if (n_signs == 0)
    start_converting(self, named);
  else
    self->state = is_utf8 ? IN_UTF8 : IN_ASCII;
  return TRUE;
}

typedef struct {
  const guint8 *bytes;
  gsize size, grain;
  gint has_accent; /* atomic */
} Search;

static void search_parts(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Search *search = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gsize at = task * search->grain;
    gsize end = MIN(at + search->grain, search->size);
    FlowLanes seen = {0};
#pragma GCC unroll 4
    for (; at + FLOW_LANES <= end; at += FLOW_LANES)
      seen |= flow_lanes_load((const char *)search->bytes + at);
    for (; at < end; at++)
      seen |= (gint8)search->bytes[at];
    if (flow_lanes_bits(seen < 0))
      g_atomic_int_set(&search->has_accent, TRUE);
  }
}

static gsize count_ascii(const FlowHost *host, const guint8 *bytes, gsize size) {
  Search search = {bytes, size, host->grain, FALSE};
  host->run(search_parts, &search, (guint)(size / host->grain + 1), 0.05 * (double)size);
  gsize count = search.has_accent ? 0 : size;
  while (count < size && bytes[count] <= G_MAXINT8)
    count++;
  return count;
}

/* Reads straight into the target, and holds back what follows the first accent. */
static gssize pass_on(Decoder *self, guint8 *target, gsize size, GError **error) {
  gssize count = flow_input_read(self->below, target, size, error);
  if (count <= 0 || self->state == IN_UTF8)
    return count;
  gsize plain = count_ascii(&self->options->host, target, count);
  self->offset += plain;
  if (plain < (gsize)count) {
    g_string_append_len(self->held, (const char *)target + plain, count - (gssize)plain);
    self->state = AT_FIRST_ACCENT;
  }
  return (gssize)plain;
}

static gboolean starts_with_utf8(const char *text, gsize size) {
  return g_unichar_validate(g_utf8_get_char_validated(text, (gssize)size));
}

static void judge_first_accent(Decoder *self, gboolean has_ended) {
  GString *held = self->held;
  gsize size = strnlen(held->str, 4);
  gboolean is_unfinished = size == held->len && g_utf8_get_char_validated(held->str, (gssize)size) == (gunichar)-2;
  if (is_unfinished && !has_ended && !g_ascii_isspace(held->str[size - 1]))
    return;
  if (starts_with_utf8(held->str, size)) {
    self->held = self->ready;
    self->ready = held;
    self->state = IN_UTF8;
    return;
  }
  start_converting(self, WESTERN);
  self->is_guess = self->owes_warning = TRUE;
}

static gboolean fail_at(const Decoder *self, gsize place, GError **error) {
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s is %s%s at byte %" G_GUINT64_FORMAT ". Set encoding to the right one, as `iconv -l` names it.",
                   flow_input_subject(&self->base), self->is_guess ? "neither all UTF-8 nor plainly " : "not valid ",
                   self->encoding, self->offset + place + 1);
}

/* Fails on what Western text is unlikely to hold. `*size` leaves out a run of accents that may go on. */
static gboolean check_western(const Decoder *self, gboolean has_ended, gsize *size, GError **error) {
  const char *text = self->held->str;
  gsize run = 0;
  for (gsize at = 0; at < self->held->len; at++) {
    run = (guchar)text[at] > G_MAXINT8 ? run + 1 : 0;
    /* A sharp s before a closing quote happens to be UTF-8 too. */
    if (run > LONGEST_WESTERN_RUN ||
        (run > 0 && text[at] != '\xDF' && starts_with_utf8(text + at, self->held->len - at)))
      return fail_at(self, at + 1 - run, error);
  }
  *size = self->held->len - (has_ended ? 0 : run);
  return TRUE;
}

static gboolean convert(Decoder *self, gboolean has_ended, GError **error) {
  gsize size = self->held->len;
  if (self->is_guess && !check_western(self, has_ended, &size, error))
    return FALSE;
  gsize room = MOST_GROWTH * size + FLOW_LANES;
  char *source = self->held->str;
  char *target = g_string_set_size(self->ready, room)->str;
  gboolean is_bad = g_iconv(self->converter, &source, &size, &target, &room) == (gsize)-1 &&
                    (errno == EILSEQ || (errno == EINVAL && has_ended));
  gsize used = source - self->held->str;
  g_string_truncate(self->ready, target - self->ready->str);
  if (is_bad)
    return fail_at(self, used, error);
  g_string_erase(self->held, 0, (gssize)used);
  self->offset += used;
  if (!self->has_output && !self->is_guess && g_str_has_prefix(self->ready->str, BYTE_ORDER_MARK))
    self->given = strlen(BYTE_ORDER_MARK);
  self->has_output |= self->ready->len > 0;
  return TRUE;
}

/* Makes more bytes ready, once the earlier ones are given. `*is_dry` says that there were no more to be had. */
static gboolean prepare(Decoder *self, gboolean *is_dry, GError **error) {
  g_string_truncate(self->ready, 0);
  self->given = 0;
  gsize before = self->held->len;
  gssize count =
      flow_input_read(self->below, g_string_set_size(self->held, before + BLOCK)->str + before, BLOCK, error);
  g_string_truncate(self->held, before + MAX(count, 0));
  if (count < 0)
    return FALSE;
  if (self->state == AT_FIRST_ACCENT)
    judge_first_accent(self, self->below->has_ended);
  if (self->state == UNABLE)
    return flow_fail(error, FLOW_ERROR_READ, "%s seems to be in %s, which this system's iconv cannot convert.",
                     flow_input_subject(&self->base), self->encoding);
  if (self->state == CONVERTING && !convert(self, self->below->has_ended, error))
    return FALSE;
  *is_dry = count < BLOCK && self->given == self->ready->len;
  return TRUE;
}

static gssize decode(FlowInput *input, guint8 *target, gsize size, GError **error) {
  Decoder *self = (Decoder *)input;
  if (self->state == AT_START && !look_at_start(self, error))
    return -1;
  gsize done = 0;
  for (gboolean is_dry = self->state == AT_START; done < size && !is_dry;) {
    gssize count = (gssize)MIN(size - done, self->ready->len - self->given);
    if (count > 0) {
      memcpy(target + done, self->ready->str + self->given, count);
      self->given += count;
    } else if (self->state == IN_ASCII || self->state == IN_UTF8) {
      count = pass_on(self, target + done, size - done, error);
      is_dry = self->state != AT_FIRST_ACCENT;
    } else if (!prepare(self, &is_dry, error)) {
      count = -1;
    }
    if (count < 0)
      return -1;
    done += count;
  }
  if (self->owes_warning && self->may_warn) {
    self->owes_warning = FALSE;
    flow_warn(&self->options->warner, "%s is not UTF-8, and is read as Windows-1252. If that is wrong, set encoding.",
              flow_input_subject(input));
  }
  input->has_ended = done < size && self->state != AT_START && self->below->has_ended;
  self->total += done;
  return (gssize)done;
}

static gboolean skip(FlowInput *input, guint64 size) {
  Decoder *self = (Decoder *)input;
  const FlowTextFacts *known = &self->recalled;
  gboolean is_passing_on = (self->state == IN_ASCII || self->state == IN_UTF8) && self->given == self->ready->len;
  gboolean is_known = known->is_utf8 || (known->is_ascii && self->total + size <= known->size);
  if (!is_passing_on || !is_known || !flow_input_skip(self->below, size))
    return FALSE;
  /* The first accent, which decides, may be among these bytes. */
  if (known->is_utf8)
    self->state = IN_UTF8;
  self->offset += size;
  self->total += size;
  return TRUE;
}

static void free_decoder(FlowInput *input) {
  Decoder *self = (Decoder *)input;
  if (self->state == CONVERTING)
    g_iconv_close(self->converter);
  g_string_free(self->held, TRUE);
  g_string_free(self->ready, TRUE);
  g_free(self);
}

FlowInput *flow_encoding_input_new(FlowInput *below, const FlowFormatOptions *options) {
  Decoder *self = g_new(Decoder, 1);
  *self = (Decoder){{decode, free_decoder, .name = below->name, .skip = skip},
                    below,
                    options,
                    .held = g_string_new(NULL),
                    .ready = g_string_new(NULL)};
  return &self->base;
}

void flow_encoding_input_allow_warning(FlowInput *input) {
  ((Decoder *)input)->may_warn = TRUE;
}

FlowTextFacts flow_encoding_input_get_facts(const FlowInput *input) {
  const Decoder *self = (const Decoder *)input;
  return (FlowTextFacts){self->total, input->has_ended, self->state == IN_ASCII, self->state == IN_UTF8};
}

void flow_encoding_input_recall(FlowInput *input, FlowTextFacts facts) {
  ((Decoder *)input)->recalled = facts;
}

gboolean flow_encoding_input_is_recoding(const FlowInput *input) {
  const Decoder *self = (const Decoder *)input;
  return self->state == CONVERTING && !self->is_guess;
}
