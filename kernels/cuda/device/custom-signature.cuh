/* Whether a user's kernel takes the arguments that it will be given. Types fit if their bits mean the same, so `long`
 * serves for `long long`. This follows the user's source, so every name has a prefix that no macro of theirs will. */
#pragma once

template <typename flow_type> struct flow_tag {};

/* Equal for types that are held alike, and 0 for one that no column has. */
template <typename flow_type> constexpr int flow_form = 0;
#define FLOW_FORM(flow_type, flow_kind)                                                                                \
  template <> constexpr int flow_form<flow_type> = 16 * (flow_kind) + sizeof(flow_type);
#define FLOW_INTEGER_FORM(flow_type) FLOW_FORM(flow_type, (flow_type)-1 < 0 ? 1 : 2)
/* clang-format off */
FLOW_INTEGER_FORM(char) FLOW_INTEGER_FORM(signed char) FLOW_INTEGER_FORM(unsigned char)
FLOW_INTEGER_FORM(short) FLOW_INTEGER_FORM(unsigned short) FLOW_INTEGER_FORM(int) FLOW_INTEGER_FORM(unsigned)
FLOW_INTEGER_FORM(long) FLOW_INTEGER_FORM(unsigned long)
FLOW_INTEGER_FORM(long long) FLOW_INTEGER_FORM(unsigned long long)
FLOW_FORM(float, 3) FLOW_FORM(double, 3) FLOW_FORM(bool, 4)

/* Any integer of one byte can stand for a bool. */
template <typename flow_own, typename flow_due>
constexpr bool flow_is_alike = flow_form<flow_own> != 0 && (flow_form<flow_own> == flow_form<flow_due> ||
    (flow_form<flow_due> == flow_form<bool> && flow_form<flow_own> % 16 == 1));
/* clang-format on */

/* A const type has no form, so pointers fit only if both are to const or neither is. */
template <typename flow_own, typename flow_due>
constexpr bool flow_is_alike<flow_own *, flow_due *> = flow_is_alike<flow_own, flow_due>;
template <typename flow_own, typename flow_due>
constexpr bool flow_is_alike<const flow_own *, const flow_due *> = flow_is_alike<flow_own, flow_due>;

constexpr bool flow_fits(...) {
  return false;
}

template <typename... flow_own, typename... flow_due>
constexpr bool flow_fits(flow_tag<void (*)(flow_own...)>, flow_tag<void (*)(flow_due...)>) {
  if constexpr (sizeof...(flow_own) == sizeof...(flow_due))
    return (flow_is_alike<flow_own, flow_due> && ...);
  return false;
}
