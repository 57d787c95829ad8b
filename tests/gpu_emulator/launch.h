/* What the runtime and the dispatcher do for one launch. */
#pragma once

#include "wave.h"

/* Runs the launch that a line of JSON describes, and prints its buffers as another. */
void launch(const struct options *options, const struct code_object *object, const struct listing *listing,
            const char *request);

/* Runs the workgroups in order, each to its end. */
void run_grid(struct dispatch *dispatch);
