#include "kernels/cuda/custom/signature.h"

static const char *spell_type(FlowType type) {
  static const char *const spellings[FLOW_N_TYPES] = {
      [FLOW_TYPE_BOOL] = "bool",
      [FLOW_TYPE_I8] = "signed char",
      [FLOW_TYPE_I16] = "short",
      [FLOW_TYPE_I32] = "int",
      [FLOW_TYPE_I64] = "long long",
      [FLOW_TYPE_U8] = "unsigned char",
      [FLOW_TYPE_U16] = "unsigned short",
      [FLOW_TYPE_U32] = "unsigned int",
      [FLOW_TYPE_U64] = "unsigned long long",
      [FLOW_TYPE_F32] = "float",
      [FLOW_TYPE_F64] = "double",
  };
  return spellings[flow_type_physical(type)];
}

static void append_type(GString *text, const FlowArgument *argument) {
  g_string_append_printf(text, ", %s%s %s", argument->role == FLOW_ARGUMENT_INPUT ? "const " : "",
                         spell_type(argument->type), argument->role == FLOW_ARGUMENT_PARAMETER ? "" : "*");
}

char *flow_signature_check(const char *function, const FlowArgument *arguments, guint n_arguments) {
  /* The blank line ends a last line that has a backslash. */
  GString *text = g_string_new("\n\n#include \"kernels/cuda/device/custom-signature.cuh\"\n");
  g_string_append_printf(text, "using flow_given = decltype(&%s);\nusing flow_wanted = void (*)(long long", function);
  for (guint i = 0; i < n_arguments; i++)
    append_type(text, &arguments[i]);
  g_string_append(text, ");\nstatic_assert(flow_fits(flow_tag<flow_given>{}, flow_tag<flow_wanted>{}));\n");
  return g_string_free(text, FALSE);
}

static gboolean is_identifier(const char *name) {
  return *name && !g_ascii_isdigit(*name) && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

/* An input may have no name but its text, and may share one with the output that replaces it. */
static void append_name(GString *text, const FlowArgument *arguments, guint number) {
  static const char *const roles[] = {"input", "output", "parameter"};
  const FlowArgument *argument = &arguments[number];
  gboolean is_usable = is_identifier(argument->name) && !g_str_equal(argument->name, "rows");
  guint place = 1;
  for (guint i = 0; i < number; i++) {
    is_usable &= !g_str_equal(arguments[i].name, argument->name);
    place += arguments[i].role == argument->role;
  }
  if (is_usable)
    g_string_append(text, argument->name);
  else
    g_string_append_printf(text, "%s_%u", roles[argument->role], place);
}

char *flow_signature_describe(const char *function, const FlowArgument *arguments, guint n_arguments) {
  GString *text = g_string_new(NULL);
  g_string_printf(text, "__global__ void %s(long long rows", function);
  for (guint i = 0; i < n_arguments; i++) {
    append_type(text, &arguments[i]);
    append_name(text, arguments, i);
  }
  return g_string_free(g_string_append_c(text, ')'), FALSE);
}
