#include "plugins/plot/chart.h"

#include <math.h>

#include "common/types/error.h"
#include "plugins/plot/text.h"
#include "plugins/plot/ticks.h"

#define BACKGROUND 0xffffff
#define GRID 0xe6e6e6
#define ZERO 0xb8b8b8
#define BORDER 0x707070
/* A smaller picture has room only for the marks. */
#define LEAST_WIDTH 160
#define LEAST_HEIGHT 120
#define SLANT (G_PI / 4)

static const guint32 colours[FLOW_MOST_SERIES] = {0x2066c0, 0xe8710a, 0x1e9648, 0xd02f3c, 0x8450c0,
                                                  0x12a5b8, 0x8c5a32, 0xe060b0, 0xa8a818, 0x384858};

/* Lengths are in pixels, and most are multiples of `em`, the size of the font. */
typedef struct {
  const FlowPlotPoints *points;
  cairo_t *cairo, *pen;
  int width, height;
  double em;
  FlowArea area;
} Page;

static void set_colour(cairo_t *cairo, guint32 colour) {
  cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0);
}

static void fill(const Page *page, guint32 colour, double x, double y, double width, double height) {
  set_colour(page->cairo, colour);
  cairo_rectangle(page->cairo, floor(x), floor(y), ceil(width), ceil(height));
  cairo_fill(page->cairo);
}

static const char *name_of(const Page *page, guint column) {
  return page->points->schema->fields[column].name;
}

static guint count_series(const Page *page) {
  return page->points->schema->n_fields - 1;
}

/* Above the axes. Each takes the top of the free space, and returns the new one. */

static double draw_title(const Page *page, const char *title, double top) {
  if (!title || !*title)
    return top;
  cairo_set_font_size(page->pen, round(1.3 * page->em));
  flow_pen_write(page->pen, title, page->width / 2.0, top + 0.6 * page->em, 0.5, 0, page->width - 2 * page->em);
  cairo_set_font_size(page->pen, page->em);
  return top + 2 * page->em;
}

static double measure_entry(const Page *page, guint column, double room) {
  return 2.6 * page->em + fmin(flow_pen_measure(page->pen, name_of(page, column)), room);
}

static double draw_legend(const Page *page, double top) {
  double em = page->em;
  guint n_series = count_series(page);
  if (n_series < 2)
    return top;
  /* Names are shortened so far that the legend takes at most a fifth of the height. */
  double most_lines = MAX(floor(page->height / 5.0 / (1.4 * em)), 1);
  double room = floor((page->width - em) / ceil(n_series / most_lines) - 2.6 * em);
  for (guint first = 1, end = 1; first <= n_series; first = end) {
    double length = measure_entry(page, end++, room);
    while (end <= n_series && length + measure_entry(page, end, room) <= page->width - em)
      length += measure_entry(page, end++, room);
    double x = (page->width - length + 1.4 * em) / 2;
    for (guint column = first; column < end; column++) {
      fill(page, colours[column - 1], x, top + 0.1 * em, 0.8 * em, 0.8 * em);
      flow_pen_write(page->pen, name_of(page, column), x + 1.2 * em, top + 0.5 * em, 0, 0, room);
      x += measure_entry(page, column, room);
    }
    top += 1.4 * em;
  }
  return top + 0.3 * em;
}

/* The y axis */

/* Sets the area's left edge and width, which depend on the labels. */
static void draw_y_axis(Page *page) {
  FlowArea *area = &page->area;
  double em = page->em;
  FlowTicks ticks;
  /* One tick gives no scale, so a low chart has them closer. */
  guint steps = (guint)(area->height / (2.6 * em));
  do
    flow_ticks_of_numbers(&ticks, &area->y, steps);
  while (ticks.length < 2 && ++steps <= area->height / (1.1 * em));
  /* In whole steps, so that the axis of a moving chart seldom moves. */
  double widest = 3 * em;
  for (guint i = 0; i < ticks.length; i++)
    widest = fmax(widest, ceil(flow_pen_measure(page->pen, ticks.items[i].label) / em) * em);
  double title_room = count_series(page) == 1 ? 2 * em : 0.5 * em;
  area->left = (int)MIN(title_room + widest + 0.7 * em, page->width / 2.0);
  area->width = page->width - area->left - (int)(1.5 * em);

  for (guint i = 0; i < ticks.length; i++) {
    double y = area->top + (1 - flow_scale_fraction(&area->y, ticks.items[i].value)) * area->height;
    fill(page, ticks.items[i].value == 0 ? ZERO : GRID, area->left, y, area->width, 1);
    fill(page, BORDER, area->left - round(0.4 * em), y, round(0.4 * em), 1);
    flow_pen_write(page->pen, ticks.items[i].label, area->left - 0.7 * em, y, 1, 0,
                   area->left - 0.7 * em - title_room + 1);
  }
  if (count_series(page) == 1)
    flow_pen_write(page->pen, name_of(page, 1), 1.1 * em, area->top + area->height / 2.0, 0.5, -G_PI / 2, area->height);
}

/* The x axis */

static double x_of(const Page *page, double value) {
  return page->area.left + flow_scale_fraction(&page->area.x, value) * page->area.width;
}

static double bottom_of(const Page *page) {
  return page->area.top + page->area.height;
}

static void draw_x_title(const Page *page, const char *title) {
  const FlowArea *area = &page->area;
  flow_pen_write(page->pen, title, area->left + area->width / 2.0, page->height - 1.1 * page->em, 0.5, 0, area->width);
}

/* A label is under its tick, unless it would then leave the picture. */
static double start_of_label(const Page *page, const FlowTick *tick, double length) {
  return fmax(fmin(x_of(page, tick->value) - length / 2, page->width - length - 2), 0);
}

static gboolean labels_are_apart(const Page *page, const FlowTicks *ticks) {
  double free_from = 0;
  for (guint i = 0; i < ticks->length; i++) {
    double length = flow_pen_measure(page->pen, ticks->items[i].label);
    double start = start_of_label(page, &ticks->items[i], length);
    if (start < free_from)
      return FALSE;
    free_from = start + length + 1.2 * page->em;
  }
  return TRUE;
}

static void draw_x_axis(const Page *page, FlowChartKind kind) {
  const FlowArea *area = &page->area;
  gboolean is_time = page->points->schema->fields[0].type == FLOW_TYPE_TIMESTAMP;
  FlowTicks ticks;
  guint steps = (guint)MAX(area->width / (4.5 * page->em), 1);
  do
    (is_time ? flow_ticks_of_times : flow_ticks_of_numbers)(&ticks, &area->x, steps);
  while (!labels_are_apart(page, &ticks) && --steps > 0);
  if (steps == 0)
    ticks.length = 1;

  for (guint i = 0; i < ticks.length; i++) {
    const FlowTick *tick = &ticks.items[i];
    if (kind != FLOW_CHART_BAR)
      fill(page, GRID, x_of(page, tick->value), area->top, 1, area->height);
    fill(page, BORDER, x_of(page, tick->value), bottom_of(page), 1, 0.4 * page->em);
    double start = start_of_label(page, tick, flow_pen_measure(page->pen, tick->label));
    flow_pen_write(page->pen, tick->label, start, bottom_of(page) + 1.2 * page->em, 0, 0, page->width);
  }
  g_autofree char *title = is_time
                               ? g_strdup_printf("%s (%s%sUTC)", name_of(page, 0), ticks.date, *ticks.date ? ", " : "")
                               : g_strdup(name_of(page, 0));
  draw_x_title(page, title);
}

/* Categories */

/* Where there are too many, only every so many is labelled. */
static guint32 category_step(const Page *page, double width) {
  return (guint32)MAX(ceil(flow_dictionary_size(page->points->categories) * 1.6 * page->em / width), 1);
}

/* The length that slanted labels may have, or 0 if they fit upright. The area's width is not known yet. */
static double measure_slanted_labels(const Page *page) {
  const FlowDictionary *categories = page->points->categories;
  guint32 size = flow_dictionary_size(categories);
  double width = page->width - 9 * page->em;
  guint32 step = category_step(page, width);
  double longest = 0;
  for (guint32 code = 0; code < size; code += step)
    longest = fmax(longest, flow_pen_measure(page->pen, flow_dictionary_get(categories, code, NULL)));
  return (longest + 0.5 * page->em) * size <= width * step ? 0 : MIN(longest, 0.3 * page->height);
}

static void draw_categories(const Page *page, double slanted_length) {
  const FlowDictionary *categories = page->points->categories;
  guint32 size = flow_dictionary_size(categories);
  guint32 step = category_step(page, MIN(page->area.width, page->width - 9 * page->em));
  for (guint32 code = 0; code < size; code += step) {
    const char *label = flow_dictionary_get(categories, code, NULL);
    double x = x_of(page, code);
    fill(page, BORDER, x, bottom_of(page), 1, 0.4 * page->em);
    if (slanted_length > 0)
      flow_pen_write(page->pen, label, x, bottom_of(page) + 0.8 * page->em, 1, -SLANT,
                     MIN(slanted_length, (x - 0.5 * page->em) / cos(SLANT)));
    else
      flow_pen_write(page->pen, label, x, bottom_of(page) + 1.2 * page->em, 0.5, 0,
                     (double)page->area.width * step / size);
  }
  draw_x_title(page, name_of(page, 0));
}

/* The whole */

/* Draws all but the marks, and leaves them their area. */
static void draw_surroundings(Page *page, const FlowChart *chart) {
  FlowArea *area = &page->area;
  double em = page->em;
  double slanted_length = measure_slanted_labels(page);
  area->top = (int)draw_legend(page, draw_title(page, chart->title, em));
  area->height = page->height - area->top - (int)MAX(3.8 * em, 3.2 * em + slanted_length * sin(SLANT));
  area->height = MAX(area->height, 1);
  draw_y_axis(page);
  if (page->points->schema->fields[0].type == FLOW_TYPE_STRING)
    draw_categories(page, slanted_length);
  else
    draw_x_axis(page, chart->kind);
  set_colour(page->cairo, BORDER);
  cairo_set_line_width(page->cairo, 1);
  cairo_rectangle(page->cairo, area->left - 0.5, area->top - 0.5, area->width + 1, area->height + 1);
  cairo_stroke(page->cairo);
}

gboolean flow_chart_draw(const FlowChart *chart, const FlowPlotPoints *points, guint8 *pixels, int width, int height,
                         GError **error) {
  double em = round(fmax(fmin(width / 61.0, height / 34.0), 10));
  g_autoptr(cairo_surface_t) surface =
      cairo_image_surface_create_for_data(pixels, CAIRO_FORMAT_RGB24, width, height, 4 * width);
  g_autoptr(cairo_t) cairo = cairo_create(surface);
  g_autoptr(cairo_t) pen = flow_pen_new(surface, em);
  FlowArea whole = {.width = width,
                    .height = height,
                    .x = flow_scale_of_x(points, chart->kind),
                    .y = flow_scale_of_y(points, chart->kind, chart->y_low, chart->y_high),
                    .weight = em / 13};
  Page page = {points, cairo, pen, width, height, em, whole};
  fill(&page, BACKGROUND, 0, 0, width, height);
  if (width >= LEAST_WIDTH && height >= LEAST_HEIGHT)
    draw_surroundings(&page, chart);
  for (guint column = 1; column <= count_series(&page); column++) {
    set_colour(cairo, colours[column - 1]);
    if (!flow_marks_draw(cairo, &page.area, chart->kind, points, column, chart->interruption))
      return FALSE;
  }
  cairo_surface_flush(surface);
  return cairo_status(cairo) == CAIRO_STATUS_SUCCESS ||
         flow_fail(error, FLOW_ERROR_MEMORY, "The chart could not be drawn: %s.",
                   cairo_status_to_string(cairo_status(cairo)));
}
