#include "kernels/operators/order/affine-form.h"

#define NONE G_MAXUINT32

typedef enum {
  FREE,     /* of unknowns */
  VALUE,    /* a sum of parts */
  VALIDITY, /* true if the last part's `value` is, and every unknown that is present is valid */
  OTHER,
} Kind;

/* A node that depends on unknowns has a part for each, and then its offset. The value of a part may be NONE for zero.
 */
typedef struct {
  FlowBuilder *builder;
  guint count;
  Kind *kinds;
  FlowTerm **parts;
  FlowTerm absent; /* the part for an unknown that a node does not depend on */
} Analysis;

static FlowType domain_of(const Analysis *analysis, FlowRef ref) {
  return flow_type_is_float(flow_builder_node(analysis->builder, ref)->type) ? FLOW_TYPE_F64 : FLOW_TYPE_U64;
}

/* Adding -0.0 changes no float. */
static FlowRef or_zero(FlowBuilder *builder, FlowType domain, FlowRef value) {
  if (value != NONE)
    return value;
  return domain == FLOW_TYPE_F64 ? flow_build_f64(builder, -0.0) : flow_build_u64(builder, 0);
}

/* Of a node that is of this kind, or free. */
static FlowTerm part_of(const Analysis *analysis, FlowRef ref, Kind kind, guint part) {
  if (analysis->kinds[ref] != FREE)
    return analysis->parts[ref][part];
  if (part < analysis->count)
    return analysis->absent;
  FlowRef no = analysis->absent.valid;
  return (FlowTerm){kind == VALUE ? flow_build_cast(analysis->builder, domain_of(analysis, ref), ref) : ref, no};
}

/* Whether none of the nodes depends on an unknown. With many states, most do not. */
static gboolean is_absent(const Analysis *analysis, const FlowRef *refs, guint count, guint unknown) {
  for (guint i = 0; i < count; i++) {
    FlowTerm part = part_of(analysis, refs[i], VALUE, unknown);
    if (part.value != NONE || part.valid != analysis->absent.valid)
      return FALSE;
  }
  return TRUE;
}

/* The kind of a node, if its operands are of that kind or free. */
static Kind classify(const Analysis *analysis, const FlowNode *node, Kind kind) {
  gboolean is_first_free = analysis->kinds[node->operands[0]] == FREE;
  gboolean is_second_free = flow_op_arity(node->op) > 1 && analysis->kinds[node->operands[1]] == FREE;
  FlowType from = flow_builder_node(analysis->builder, node->operands[0])->type;
  gboolean holds = FALSE;
  switch (node->op) {
  case FLOW_OP_ADD:
  case FLOW_OP_SUBTRACT:
  case FLOW_OP_NEGATE: holds = TRUE; break;
  case FLOW_OP_MULTIPLY: holds = is_first_free || is_second_free; break;
  case FLOW_OP_DIVIDE: holds = is_second_free; break;
  case FLOW_OP_IF: holds = is_first_free; break;
  case FLOW_OP_LOGICAL_AND: holds = kind == VALIDITY; break;
  case FLOW_OP_LOGICAL_OR: holds = kind == VALIDITY && (is_first_free || is_second_free); break;
  case FLOW_OP_CAST:
    holds = kind == VALUE && flow_type_is_float(from) == flow_type_is_float(node->type) &&
            (flow_type_is_float(from) || flow_type_size(node->type) == sizeof(guint64));
    break;
  default: break;
  }
  return holds ? kind : OTHER;
}

static Kind find_kind(const Analysis *analysis, const FlowNode *node) {
  Kind kind = FREE;
  for (guint i = 0; i < flow_op_arity(node->op); i++) {
    Kind own = analysis->kinds[node->operands[i]];
    if (own != FREE)
      kind = kind == FREE || kind == own ? own : OTHER;
  }
  return kind == FREE ? FREE : classify(analysis, node, kind);
}

static FlowTerm add_parts(FlowBuilder *builder, FlowOp op, FlowTerm a, FlowTerm b) {
  FlowTerm sum = {a.value, flow_build_binary(builder, FLOW_OP_LOGICAL_OR, a.valid, b.valid)};
  if (b.value != NONE && a.value != NONE)
    sum.value = flow_build_binary(builder, op, a.value, b.value);
  else if (b.value != NONE)
    sum.value = op == FLOW_OP_SUBTRACT ? flow_build_unary(builder, FLOW_OP_NEGATE, b.value) : b.value;
  return sum;
}

static FlowTerm choose_part(FlowBuilder *builder, FlowType domain, FlowRef condition, FlowTerm a, FlowTerm b) {
  FlowTerm chosen = {NONE, flow_build_if(builder, condition, a.valid, b.valid)};
  if (a.value != NONE || b.value != NONE)
    chosen.value =
        flow_build_if(builder, condition, or_zero(builder, domain, a.value), or_zero(builder, domain, b.value));
  return chosen;
}

static FlowTerm find_part(const Analysis *analysis, FlowRef ref, guint part) {
  FlowBuilder *builder = analysis->builder;
  const FlowNode node = *flow_builder_node(builder, ref);
  const FlowRef *of = node.operands;
  if (part < analysis->count && is_absent(analysis, of, flow_op_arity(node.op), part))
    return analysis->absent;
  Kind kind = analysis->kinds[ref];
  FlowType domain = domain_of(analysis, ref);
  if (node.op == FLOW_OP_IF)
    return choose_part(builder, domain, of[0], part_of(analysis, of[1], kind, part),
                       part_of(analysis, of[2], kind, part));
  if (node.op == FLOW_OP_ADD || node.op == FLOW_OP_SUBTRACT || node.op == FLOW_OP_LOGICAL_AND)
    return add_parts(builder, node.op, part_of(analysis, of[0], kind, part), part_of(analysis, of[1], kind, part));

  /* The rest have one operand that is not free. */
  guint bound = analysis->kinds[of[0]] == FREE ? 1 : 0;
  FlowTerm own = analysis->parts[of[bound]][part];
  if (node.op == FLOW_OP_LOGICAL_OR)
    return choose_part(builder, domain, of[1 - bound], part_of(analysis, flow_build_bool(builder, TRUE), kind, part),
                       own);
  if (own.value != NONE && node.op == FLOW_OP_NEGATE)
    own.value = flow_build_unary(builder, node.op, own.value);
  else if (own.value != NONE && node.op != FLOW_OP_CAST)
    own.value = flow_build_binary(builder, node.op, own.value, flow_build_cast(builder, domain, of[1 - bound]));
  return own;
}

static void note_unknown(const Analysis *analysis, FlowRef ref, Kind kind, guint unknown) {
  FlowBuilder *builder = analysis->builder;
  FlowRef yes = flow_build_bool(builder, TRUE);
  analysis->kinds[ref] = kind;
  FlowTerm *parts = analysis->parts[ref] = g_new(FlowTerm, analysis->count + 1);
  for (guint part = 0; part <= analysis->count; part++)
    parts[part] = part == unknown ? (FlowTerm){NONE, yes} : analysis->absent;
  if (kind == VALUE)
    parts[unknown].value = flow_build_cast(builder, domain_of(analysis, ref), yes);
  else
    parts[analysis->count].value = yes;
}

static FlowAffineForm *make_form(const Analysis *analysis, FlowTerm term, const FlowTerm *unknowns) {
  FlowBuilder *builder = analysis->builder;
  Kind kinds[] = {analysis->kinds[term.value], analysis->kinds[term.valid]};
  if ((kinds[0] != FREE && kinds[0] != VALUE) || (kinds[1] != FREE && kinds[1] != VALIDITY))
    return NULL;
  FlowType domain = domain_of(analysis, term.value);
  g_autofree FlowAffineForm *form = g_malloc(sizeof *form + analysis->count * sizeof *form->factors);
  form->wraps = domain == FLOW_TYPE_U64;
  form->offset = (FlowTerm){or_zero(builder, domain, part_of(analysis, term.value, VALUE, analysis->count).value),
                            part_of(analysis, term.valid, VALIDITY, analysis->count).value};
  FlowTerm nothing = {or_zero(builder, domain, NONE), analysis->absent.valid};
  for (guint i = 0; i < analysis->count; i++) {
    form->factors[i] = nothing;
    if (is_absent(analysis, (FlowRef[]){term.value, term.valid}, 2, i))
      continue;
    FlowTerm factor = add_parts(builder, FLOW_OP_ADD, part_of(analysis, term.value, VALUE, i),
                                part_of(analysis, term.valid, VALIDITY, i));
    if (factor.valid != flow_build_bool(builder, FALSE) && domain_of(analysis, unknowns[i].value) != domain)
      return NULL;
    form->factors[i] = (FlowTerm){or_zero(builder, domain, factor.value), factor.valid};
  }
  return g_steal_pointer(&form);
}

GPtrArray *flow_affine_forms_find(FlowBuilder *builder, const FlowTerm *unknowns, const FlowTerm *terms, guint count) {
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowRef last = yes;
  for (guint i = 0; i < count; i++)
    last = MAX(MAX(last, MAX(unknowns[i].value, unknowns[i].valid)), MAX(terms[i].value, terms[i].valid));
  Analysis analysis = {
      builder, count, g_new0(Kind, last + 1), g_new0(FlowTerm *, last + 1), {NONE, flow_build_bool(builder, FALSE)}};
  for (guint i = 0; i < count; i++) {
    note_unknown(&analysis, unknowns[i].value, VALUE, i);
    if (unknowns[i].valid != yes)
      note_unknown(&analysis, unknowns[i].valid, VALIDITY, i);
  }
  for (FlowRef ref = 0; ref <= last; ref++) {
    if (analysis.parts[ref])
      continue;
    Kind kind = analysis.kinds[ref] = find_kind(&analysis, flow_builder_node(builder, ref));
    if (kind == FREE || kind == OTHER)
      continue;
    analysis.parts[ref] = g_new(FlowTerm, count + 1);
    for (guint part = 0; part <= count; part++)
      analysis.parts[ref][part] = find_part(&analysis, ref, part);
  }

  GPtrArray *forms = g_ptr_array_new_with_free_func(g_free);
  for (guint i = 0; forms && i < count; i++) {
    g_ptr_array_add(forms, make_form(&analysis, terms[i], unknowns));
    if (!forms->pdata[i])
      g_clear_pointer(&forms, g_ptr_array_unref);
  }
  for (FlowRef ref = 0; ref <= last; ref++)
    g_free(analysis.parts[ref]);
  g_free(analysis.parts);
  g_free(analysis.kinds);
  return forms;
}
