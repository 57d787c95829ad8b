#pragma once

#include "dag/dag.h"

void dag_draw(const struct dag *dag, struct buffer *out);
