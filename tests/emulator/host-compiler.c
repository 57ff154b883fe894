#include "tests/emulator/host-compiler.h"

#include "tests/emulator/basics.h"
#include "tests/emulator/configuration.h"
#include "tests/emulator/image.h"

#include <glib/gstdio.h>
#include <unistd.h>

enum { NAME_DIGITS = 20 };

static const char *const command[] = {COMPILER_COMMAND};
static const char *const own_headers[] = {OWN_HEADERS};

static void add_text(GChecksum *checksum, const char *text) {
  g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* Named by all that a library depends on but its source. */
static char *name_set(const char *options, GVariant *headers) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
  add_text(checksum, options);
  g_checksum_update(checksum, g_variant_get_data(headers), (gssize)g_variant_get_size(headers));
  for (gsize i = 0; i < G_N_ELEMENTS(command); i++)
    add_text(checksum, command[i]);
  for (gsize i = 0; i < G_N_ELEMENTS(own_headers); i++) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(own_headers[i], &text, NULL, NULL))
      fault("Cannot read %s.", own_headers[i]);
    add_text(checksum, text);
  }
  const char *folder = g_getenv("FLOW_EMULATOR_KERNELS");
  return g_strdup_printf("%s/%.*s", folder ? folder : KERNEL_FOLDER, NAME_DIGITS, g_checksum_get_string(checksum));
}

/* Other processes may be writing the same text. */
static void write_once(const char *path, const char *text) {
  if (g_utime(path, NULL) == 0)
    return;
  g_autoptr(GError) error = NULL;
  g_autofree char *folder = g_path_get_dirname(path);
  g_mkdir_with_parents(folder, 0777);
  if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                0666, &error))
    fault("%s", error->message);
}

static void write_set(const char *set, const char *options, GVariant *headers) {
  g_autofree char *last = g_build_filename(set, "options", NULL);
  if (g_file_test(last, G_FILE_TEST_EXISTS))
    return;
  GVariantIter iterator;
  g_variant_iter_init(&iterator, headers);
  for (const char *name, *text; g_variant_iter_next(&iterator, "{&s&s}", &name, &text);) {
    g_autofree char *path = g_build_filename(set, "include", name, NULL);
    write_once(path, text);
  }
  write_once(last, options);
}

static guint find_architecture(const char *options) {
  const char *option = strstr(options, "--gpu-architecture=sm_");
  if (!option)
    fault("The kernel was compiled for no architecture.");
  return (guint)g_ascii_strtoull(strchr(option, '_') + 1, NULL, 10);
}

/* The rest of the first option that starts so, or NULL. */
static char *find_option(const char *options, const char *start) {
  const char *option = strstr(options, start);
  return option ? g_strndup(option + strlen(start), strcspn(option, "\n") - strlen(start)) : NULL;
}

/* A user's kernel finds the files beside it, in the first folder, and the emulator's in the place of the toolkit's. */
static void add_users_folders(GPtrArray *words, const char *options) {
  g_autofree char *own = find_option(options, "--include-path=");
  g_ptr_array_add(words, g_strconcat("-I", own, NULL));
  g_ptr_array_add(words, g_strdup("-I" TOOLKIT_FOLDER));
  g_ptr_array_add(words, g_strdup("-include" TOOLKIT_FOLDER "/cuda_runtime.h"));
}

static void compile(const char *set, const char *options, const char *source, const char *name, const char *library) {
  g_autofree char *unfinished = g_strdup_printf("%s.%d", library, getpid());
  g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, g_free, TRUE);
  for (gsize i = 0; i < G_N_ELEMENTS(command); i++)
    g_ptr_array_add(words, g_strdup(command[i]));
  g_ptr_array_add(words, g_strdup_printf("-D__CUDA_ARCH__=%u0", find_architecture(options)));
  g_autofree char *function = find_option(options, IMAGE_FUNCTION_OPTION);
  g_ptr_array_add(words, g_strconcat("-DEMULATOR_KERNEL=", function ? function : name, NULL));
  g_ptr_array_add(words, g_strconcat("-I", set, "/include", NULL));
  if (function)
    add_users_folders(words, options);
  g_ptr_array_add(words, g_strconcat("-include", source, NULL));
  g_ptr_array_add(words, g_strconcat("-o", unfinished, NULL));

  /* A sanitiser that was loaded into the product is not for the compiler. */
  g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
  g_autofree char *messages = NULL;
  g_autoptr(GError) error = NULL;
  int status = 0;
  if (!g_spawn_sync(NULL, (char **)words->pdata, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &messages, &status,
                    &error))
    fault("%s", error->message);
  if (status != 0 || g_rename(unfinished, library) != 0)
    fault("The host's compiler failed on %s:\n%.4000s", source, messages);
}

char *build_kernel(GVariant *image, const char *name) {
  const char *text = NULL;
  g_autofree char **option_list = NULL;
  g_autoptr(GVariant) headers = NULL;
  g_variant_get(image, "(&s^a&s@a{ss})", &text, &option_list, &headers);
  g_autofree char *options = g_strjoinv("\n", option_list);
  if (!strstr(options, "--fmad=false"))
    fault("NVRTC would contract the arithmetic of %s, which is not emulated.", name);
  g_autofree char *set = name_set(options, headers);
  g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
  const char *suffix = strstr(options, IMAGE_FUNCTION_OPTION) ? "user" : "cu";
  g_autofree char *source = g_strdup_printf("%s/%.*s.%s", set, NAME_DIGITS, digest, suffix);
  char *library = g_strdup_printf("%s/%.*s-%s.so", set, NAME_DIGITS, digest, name);
  write_set(set, options, headers);
  write_once(source, text);
  if (!g_file_test(library, G_FILE_TEST_EXISTS))
    compile(set, options, source, name, library);
  return library;
}
