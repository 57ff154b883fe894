#include "plugins/plot/marks.h"

#include <math.h>

#include "plugins/plot/text.h"

#define ROWS_BETWEEN_CHECKS 65536
/* A line is smoothed until it is this many pixels long, by when it is a solid blot. A vertex counts as several. */
#define MOST_SMOOTH_LENGTH 1e6
#define VERTEX_LENGTH 8
/* Cairo's time grows with the crossings within one path. */
#define MOST_PATH_VERTICES 64
/* The part of its slot that a row's bars fill. */
#define BAR_FILL 0.8

typedef struct {
  double x, y;
} Point;

/* Points that follow each other within half a pixel of x. The first has been drawn; these stand for the rest. */
typedef struct {
  int place;
  gint64 length;
  Point top, bottom, last;
} Run;

/* Coordinates are from the area's top left corner. */
typedef struct {
  cairo_t *cairo;
  const FlowArea *area;
  guint8 *mask; /* how far each pixel is covered by what Cairo is not asked to draw */
  gsize stride;

  guint8 *has_dot; /* for each pixel, laid out as the mask */
  double radius;

  Run run;
  gint64 joined; /* points since the last gap */
  Point previous, pen;
  double smooth_length;
  guint path_vertices;

  int *tops, *bottoms; /* of the bars in each column of pixels */
  double bar_offset, bar_width;
} Painter;

static Point locate(const FlowArea *area, double x, double y) {
  double height = flow_scale_fraction(&area->y, y);
  return (Point){flow_scale_fraction(&area->x, x) * area->width, (1 - CLAMP(height, -1e9, 1e9)) * area->height};
}

static int pixel_of(double place, int size) {
  return (int)CLAMP(place, 0, size - 1);
}

/* Dots */

static void add_dot(Painter *painter, Point point) {
  const FlowArea *area = painter->area;
  if (point.y < 0 || point.y > area->height)
    return;
  int x = pixel_of(point.x, area->width);
  int y = pixel_of(point.y, area->height);
  guint8 *has_dot = &painter->has_dot[y * painter->stride + x];
  if (*has_dot)
    return;
  *has_dot = TRUE;
  int reach = (int)ceil(painter->radius);
  for (int row = MAX(y - reach, 0); row <= MIN(y + reach, area->height - 1); row++) {
    for (int column = MAX(x - reach, 0); column <= MIN(x + reach, area->width - 1); column++) {
      double cover = painter->radius + 0.5 - sqrt((row - y) * (row - y) + (column - x) * (column - x));
      guint8 level = (guint8)(255 * CLAMP(cover, 0, 1));
      guint8 *pixel = &painter->mask[row * painter->stride + column];
      *pixel = MAX(*pixel, level);
    }
  }
}

/* Lines */

static void add_rough_segment(Painter *painter, Point from, Point to) {
  const FlowArea *area = painter->area;
  int steps = (int)MAX(fabs(to.x - from.x), fabs(to.y - from.y)) + 1;
  Point step = {(to.x - from.x) / steps, (to.y - from.y) / steps};
  guint8 *mask = painter->mask;
  gsize stride = painter->stride;
  guint width = (guint)area->width;
  guint height = (guint)area->height;
  for (int i = 0; i <= steps; i++) {
    guint x = (guint)(int)(from.x + i * step.x);
    guint y = (guint)(int)(from.y + i * step.y);
    if (x < width && y < height)
      mask[y * stride + x] = 255;
  }
}

static void add_segment(Painter *painter, Point from, Point to) {
  if (painter->smooth_length > MOST_SMOOTH_LENGTH) {
    add_rough_segment(painter, from, to);
    return;
  }
  painter->smooth_length += fabs(to.x - from.x) + fabs(to.y - from.y) + VERTEX_LENGTH;
  if (painter->path_vertices == 0 || from.x != painter->pen.x || from.y != painter->pen.y)
    cairo_move_to(painter->cairo, from.x, from.y);
  cairo_line_to(painter->cairo, to.x, to.y);
  painter->pen = to;
  if (++painter->path_vertices == MOST_PATH_VERTICES) {
    cairo_stroke(painter->cairo);
    painter->path_vertices = 0;
  }
}

/* Slides `point` along the line to `other` until it is between the two heights. */
static Point bring_within(Point point, Point other, double top, double bottom) {
  double y = CLAMP(point.y, top, bottom);
  return y == point.y ? point : (Point){point.x + (other.x - point.x) * (y - point.y) / (other.y - point.y), y};
}

/* Beyond `y-min` and `y-max`, a point may lie further away than Cairo's coordinates reach. */
static void line_to(Painter *painter, Point to) {
  Point from = painter->previous;
  painter->previous = to;
  double top = -4 * painter->area->weight;
  double bottom = painter->area->height - top;
  if (MAX(from.y, to.y) >= top && MIN(from.y, to.y) <= bottom)
    add_segment(painter, bring_within(from, to, top, bottom), bring_within(to, from, top, bottom));
}

static void end_run(Painter *painter) {
  const Run *run = &painter->run;
  if (run->length > 2) {
    gboolean is_rising = run->last.y < painter->previous.y;
    line_to(painter, is_rising ? run->bottom : run->top);
    line_to(painter, is_rising ? run->top : run->bottom);
  }
  if (run->length > 1)
    line_to(painter, run->last);
  painter->run.length = 0;
}

/* A point between two gaps has no line to show it. */
static void end_line(Painter *painter) {
  end_run(painter);
  if (painter->joined == 1)
    add_dot(painter, painter->previous);
  painter->joined = 0;
}

static void add_vertex(Painter *painter, Point point) {
  Run *run = &painter->run;
  int place = (int)(point.x * 2);
  if (painter->joined++ == 0) {
    painter->previous = point;
  } else if (place == run->place) {
    run->top = point.y < run->top.y ? point : run->top;
    run->bottom = point.y > run->bottom.y ? point : run->bottom;
    run->last = point;
    run->length++;
    return;
  } else {
    end_run(painter);
    line_to(painter, point);
  }
  *run = (Run){place, 1, point, point, point};
}

/* Bars */

static void plan_bars(Painter *painter, guint series, guint n_series) {
  const FlowArea *area = painter->area;
  double slot = area->x.slot / 2 / flow_scale_half_length(&area->x) * area->width;
  /* Gaps of a pixel or so would come and go in stripes. */
  double filled = slot < 8 ? slot : slot * BAR_FILL;
  painter->bar_width = filled / n_series;
  painter->bar_offset = series * painter->bar_width - filled / 2;
  for (int x = 0; x < area->width; x++)
    painter->tops[x] = area->height;
}

static void add_bar(Painter *painter, Point point, double zero) {
  const FlowArea *area = painter->area;
  int left = pixel_of(point.x + painter->bar_offset + 0.5, area->width);
  int right = MAX(pixel_of(point.x + painter->bar_offset + painter->bar_width - 0.5, area->width), left);
  int top = (int)CLAMP(MIN(point.y, zero) + 0.5, 0, area->height);
  int bottom = (int)CLAMP(MAX(point.y, zero) + 0.5, 0, area->height);
  /* Bars are equally wide, so those that cover both edges cover what is between. */
  if (MAX(painter->tops[left], painter->tops[right]) <= top &&
      MIN(painter->bottoms[left], painter->bottoms[right]) >= bottom)
    return;
  for (int x = left; x <= right; x++) {
    painter->tops[x] = MIN(painter->tops[x], top);
    painter->bottoms[x] = MAX(painter->bottoms[x], bottom);
  }
}

static void fill_bars(Painter *painter) {
  for (int x = 0; x < painter->area->width; x++)
    for (int y = painter->tops[x]; y < painter->bottoms[x]; y++)
      painter->mask[y * painter->stride + x] = 255;
}

static gboolean add_rows(Painter *painter, FlowChartKind kind, const FlowPlotPoints *points, guint column,
                         FlowInterruption interruption) {
  double zero = locate(painter->area, 0, 0).y;
  for (gint64 row = 0; row < points->rows; row++) {
    if (row % ROWS_BETWEEN_CHECKS == 0 && interruption.is_stopping(interruption.data))
      return FALSE;
    Point point = locate(painter->area, points->columns[0][row], points->columns[column][row]);
    if (isnan(point.x) || isnan(point.y))
      end_line(painter);
    else if (kind == FLOW_CHART_LINE)
      add_vertex(painter, point);
    else if (kind == FLOW_CHART_BAR)
      add_bar(painter, point, zero);
    else
      add_dot(painter, point);
  }
  end_line(painter);
  if (kind == FLOW_CHART_BAR)
    fill_bars(painter);
  return TRUE;
}

gboolean flow_marks_draw(cairo_t *cairo, const FlowArea *area, FlowChartKind kind, const FlowPlotPoints *points,
                         guint column, FlowInterruption interruption) {
  int stride = cairo_format_stride_for_width(CAIRO_FORMAT_A8, area->width);
  g_autofree guint8 *mask = g_malloc0_n(area->height, stride);
  g_autofree guint8 *has_dot = g_malloc0_n(area->height, stride);
  g_autofree int *tops = g_new0(int, area->width);
  g_autofree int *bottoms = g_new0(int, area->width);
  double radius = points->rows > 20000 ? 0.8 : points->rows > 1000 ? 1.7 : 3;
  Painter painter = {cairo, area, mask, stride, has_dot, radius * area->weight, .tops = tops, .bottoms = bottoms};
  if (kind == FLOW_CHART_BAR)
    plan_bars(&painter, column - 1, points->schema->n_fields - 1);

  cairo_save(cairo);
  cairo_translate(cairo, area->left, area->top);
  cairo_rectangle(cairo, 0, 0, area->width, area->height);
  cairo_clip(cairo);
  cairo_set_line_width(cairo, 2 * area->weight);
  cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
  cairo_set_line_cap(cairo, CAIRO_LINE_CAP_ROUND);
  gboolean is_whole = add_rows(&painter, kind, points, column, interruption);
  cairo_stroke(cairo);
  g_autoptr(cairo_surface_t) surface =
      cairo_image_surface_create_for_data(mask, CAIRO_FORMAT_A8, area->width, area->height, stride);
  cairo_mask_surface(cairo, surface, 0, 0);
  cairo_restore(cairo);
  return is_whole;
}
