/* What the runtime and the dispatcher do for one launch. */
#pragma once

#include "wave.h"

/* Runs the launch that a line of JSON describes, and prints its buffers as another. */
void launch(const struct options *options, struct program *program, const char *request);

/* Sets the counts of registers from the kernel's descriptor. */
void grant_registers(struct dispatch *dispatch);

/* Runs the workgroups in order, each to its end. */
void run_grid(struct dispatch *dispatch);

/* Checks all code without running it, and returns how many instructions cannot run.
 * `usual_lanes`, unless it is zero, is the wave size of functions that are not kernels. */
size_t check_code(struct program *program, unsigned usual_lanes);
