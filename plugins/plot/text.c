#include "plugins/plot/text.h"

#include <math.h>
#include <string.h>

#define MOST_BYTES 400U
#define ELLIPSIS "\u2026"

cairo_t *flow_pen_new(cairo_surface_t *surface, double size) {
  cairo_t *pen = cairo_create(surface);
  /* A desktop's subpixel smoothing would leave coloured fringes in a file. */
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(pen, options);
  cairo_font_options_destroy(options);
  cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(pen, size);
  cairo_set_source_rgb(pen, 0.15, 0.15, 0.15);
  return pen;
}

/* Cairo fails for good on what is not UTF-8 or is a noncharacter, and draws boxes for control characters. */
static GString *new_printable(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MOST_BYTES));
  GString *printable = g_string_new(NULL);
  for (const char *next = valid; *next; next = g_utf8_next_char(next)) {
    gunichar character = g_utf8_get_char(next);
    g_string_append_unichar(printable, g_unichar_isprint(character) ? character : ' ');
  }
  return printable;
}

static double width_of(cairo_t *pen, const GString *text) {
  cairo_text_extents_t extents = {0};
  cairo_text_extents(pen, text->str, &extents);
  return extents.x_advance;
}

double flow_pen_measure(cairo_t *pen, const char *text) {
  g_autoptr(GString) printable = new_printable(text);
  return width_of(pen, printable);
}

/* From the middle, since names that begin alike often differ at the end. */
static GString *new_shortened(cairo_t *pen, const char *text, double room) {
  g_autoptr(GString) whole = new_printable(text);
  GString *shown = g_string_new(whole->str);
  glong length = g_utf8_strlen(whole->str, -1);
  for (glong kept = length - 1; width_of(pen, shown) > room; kept--) {
    if (kept < 0)
      return g_string_truncate(shown, 0);
    g_string_truncate(shown, (gsize)(g_utf8_offset_to_pointer(whole->str, kept - kept / 3) - whole->str));
    g_string_append(g_string_append(shown, ELLIPSIS), g_utf8_offset_to_pointer(whole->str, length - kept / 3));
  }
  return shown;
}

void flow_pen_write(cairo_t *pen, const char *text, double x, double y, double anchor, double angle, double room) {
  g_autoptr(GString) shown = new_shortened(pen, text, room);
  cairo_matrix_t font = {0};
  cairo_get_font_matrix(pen, &font);
  double start = round(-anchor * width_of(pen, shown));
  cairo_save(pen);
  cairo_translate(pen, round(x), round(y));
  cairo_rotate(pen, angle);
  cairo_move_to(pen, start, round(font.yy * 0.36));
  cairo_show_text(pen, shown->str);
  cairo_restore(pen);
}
