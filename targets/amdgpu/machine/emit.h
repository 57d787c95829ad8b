/* The AMDGPU passes on either side of allocation. */
#pragma once

#include "machine/code.h"

/* Over selected code: binds a kernel's inputs. */
void amdgpu_prepare_allocation(struct machine_code *code);

void amdgpu_emit(struct machine_code *code);
