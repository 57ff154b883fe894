/* One line of text, in the context's present font and colour. Text may be any bytes, of any length. */
#pragma once

#include <cairo.h>
#include <glib.h>

G_BEGIN_DECLS

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cairo_t, cairo_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cairo_surface_t, cairo_surface_destroy)

/* A context for text alone. One that finds no font draws nothing more, and that must not cost the rest of a chart. */
cairo_t *flow_pen_new(cairo_surface_t *surface, double size);
double flow_pen_measure(cairo_t *pen, const char *text);
/* Shortens the text to `room` pixels and turns it by `angle` about (x, y), which is halfway up its capitals, and at its
 * start if `anchor` is 0 or its end if that is 1. */
void flow_pen_write(cairo_t *pen, const char *text, double x, double y, double anchor, double angle, double room);

G_END_DECLS
