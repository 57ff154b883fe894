/* Runs a program over a view, a block at a time. */
#pragma once

#include "kernels/cpu/program.h"
#include "kernels/cpu/reads.h"

G_BEGIN_DECLS

/* What is computed once for a view, and then read by every thread: uniform values, and tables of periodic ones. */
typedef struct FlowCpuLaunch FlowCpuLaunch;
/* The registers of one thread. */
typedef struct FlowMachine FlowMachine;

FlowCpuLaunch *flow_cpu_launch_new(const FlowCpuProgram *program, const FlowView *view);
void flow_cpu_launch_free(FlowCpuLaunch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowCpuLaunch, flow_cpu_launch_free)

FlowMachine *flow_machine_new(const FlowCpuLaunch *launch);
void flow_machine_free(FlowMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowMachine, flow_machine_free)

/* Where it will find each word of a scan's record. */
void flow_machine_set_states(FlowMachine *machine, const FlowCpuState *states);
/* The program's roots for at most a block of rows, counted from the view's first; valid until the next call. If the
 * program starts with the predicate and that drops every row, it computes no more and returns NULL. */
const FlowVector *flow_machine_run(FlowMachine *machine, gint64 first, gsize rows);

G_END_DECLS
