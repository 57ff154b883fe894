/* Gives each fuzz target its seeds, among which are the inputs that once made it fail. */
#include "tests/fuzz/targets.h"

static void replay_seeds(gconstpointer data) {
  const FlowFuzzTarget *target = data;
  const char *root = g_getenv("FLOW_TEST_ROOT");
  g_autofree char *path = g_build_filename(root ? root : FLOW_SOURCE_ROOT, "tests/fuzz/seeds", target->name, NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
  g_assert_no_error(error);
  guint count = 0;
  for (const char *name = NULL; (name = g_dir_read_name(folder)); count++) {
    g_autofree char *file = g_build_filename(path, name, NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(file, &bytes, &size, NULL));
    g_test_message("%s", name);
    target->run(target->name, (const guint8 *)bytes, size);
  }
  g_assert_cmpuint(count, >, 0);
}

int main(int argc, char **argv) {
  g_test_init(&argc, &argv, NULL);
  for (const FlowFuzzTarget *target = flow_fuzz_targets; target->name; target++) {
    g_autofree char *path = g_strconcat("/seeds/", target->name, NULL);
    g_test_add_data_func(path, target, replay_seeds);
  }
  return g_test_run();
}
