/* The properties that elements which read or write a format share. */
#pragma once

#include "common/formats/reader.h"
#include "plugins/base/element.h"

G_BEGIN_DECLS

/* `separator` and `header`. */
void flow_class_add_layout_settings(gpointer element_class);
/* Those, and `types`, `names` and `on-error`. */
void flow_class_add_reader_settings(gpointer element_class);
/* `location` and `format`. */
void flow_class_add_file_settings(gpointer element_class, const char *location_blurb);

/* Checks `location`, and finds the format of the file that it names. */
const FlowFormat *flow_element_find_file_format(gpointer element, GError **error);
/* A reader that follows the element's settings, and warns on its bus. `location` may be NULL, and `batch_rows` 0. */
FlowReader *flow_element_new_reader(gpointer element, const FlowFormat *format, const char *location, gint64 batch_rows,
                                    GError **error);
FlowWriter *flow_element_new_writer(gpointer element, const FlowFormat *format, GError **error);

G_END_DECLS
