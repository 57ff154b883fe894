#include "plugins/base/description.h"

void flow_class_describe(gpointer element_class, const char *title, const char *category, const char *description,
                         const char *example) {
  gst_element_class_set_static_metadata(element_class, title, category, description, FLOW_AUTHOR);
  gst_element_class_add_static_metadata(element_class, "example", example);
}
