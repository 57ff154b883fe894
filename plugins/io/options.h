/* The properties that elements which read or write a format share. */
#pragma once

#include "common/formats/format.h"
#include "plugins/base/element.h"
#include "plugins/io/supply.h"

G_BEGIN_DECLS

/* `keep`, `types` and `on-error`. */
void flow_class_add_typing_settings(gpointer element_class);
/* Those, `encoding` and `date-order`. */
void flow_class_add_text_reader_settings(gpointer element_class);
/* Those, and all that say how CSV is laid out. */
void flow_class_add_csv_reader_settings(gpointer element_class);
void flow_class_add_csv_writer_settings(gpointer element_class);
/* Only those that CSV does not have. */
void flow_class_add_json_reader_settings(gpointer element_class);
void flow_class_add_json_writer_settings(gpointer element_class);
/* `location` and `format`. */
void flow_class_add_file_settings(gpointer element_class, const char *location_blurb);

/* `location`, which must be set. */
const char *flow_element_get_location(gpointer element, GError **error);
/* Sets `*format` to the one that `format` names, or to NULL for `auto`. */
gboolean flow_element_find_format(gpointer element, const FlowFormat **format, GError **error);
/* Whichever of the settings the element has, good until it stops. Warnings go to its bus. */
FlowFormatOptions flow_element_get_format_options(gpointer element, FlowSupply *supply);

G_END_DECLS
