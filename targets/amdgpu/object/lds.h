/* The layout of LDS. Each kernel has just the variables that it or its callees name.
 *
 * If only kernels name any, each lays out its own as it is compiled. Otherwise the survey lays out all kernels, with
 * their callees' variables first: most then have one address everywhere, and the others get a table by kernel id.
 * A variable with !absolute_symbol stays where that says.
 *
 * A named barrier is placed likewise, but takes no memory: its address only holds its number. The variables of GDS have
 * one layout for the whole module. */
#pragma once

#include "targets/amdgpu/object/function.h"
#include "targets/amdgpu/object/module.h"

const struct module_lds *amdgpu_survey_lds(struct survey *survey);

/* Sets a kernel's `lds` and `kernel_id`. */
void amdgpu_bind_lds(struct function *function, struct amdgpu_function *kernel);

enum { AMDGPU_BARRIER_SHIFT = 4, AMDGPU_BARRIER_MASK = 63 }; /* of that number, in the address */

uint32_t amdgpu_gds_address(const struct function *function, uint32_t global);

/* The bytes that the function may access; all that there can be, if nothing states a size. */
uint32_t amdgpu_gds_bytes(const struct function *function);

bool amdgpu_uses_dynamic_lds(const struct amdgpu_function *kernel);
bool amdgpu_has_lds_tables(const struct function *function);

/* The module's first kernel emits what the module needs once. */
bool amdgpu_is_first_kernel(const struct function *function);
void amdgpu_emit_lds_tables(struct function *function);
