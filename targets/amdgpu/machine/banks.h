/* Which registers a function's vector values get. */
#pragma once

#include "targets/amdgpu/object/function.h"

/* parameters.c */
void amdgpu_join_parameters(struct machine_code *code);

/* matrices.c */
void amdgpu_tie_sums(struct machine_code *code);

/* banks.c: after scheduling, shares the function's vector registers between VGPRs and AGPRs, moves values to the AGPRs
 * if the VGPRs cannot hold all, and reserves the registers that are not to be allocated. */
void amdgpu_choose_banks(struct machine_code *code);
