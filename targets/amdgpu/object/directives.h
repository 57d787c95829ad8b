/* Kernel descriptors and metadata as assembly has them: .amdhsa_kernel with a directive for each field, and
 * .amdgpu_metadata with YAML. See AMDGPUUsage, "Assembler". */
#pragma once

#include "machine/assembler/assembler.h"
#include "targets/amdgpu/object/kernel.h"

/* directives.c: the lines between .amdhsa_kernel and its end. */

void amdgpu_print_descriptor(struct buffer *text, const struct amdgpu_chip *chip, const struct amdgpu_usage *usage,
                             const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

/* `named` has the registers that the text has named so far, which a line may ask for. An assembler with
 * text prints the lines again. */
void amdgpu_read_descriptor(struct assembler *assembler, const struct amdgpu_subtarget *gpu,
                            const struct amdgpu_usage *named, uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

/* yaml.c */

/* False, with nothing added, if YAML cannot hold it, as with a name that is not UTF-8. */
bool amdgpu_print_yaml(struct buffer *text, struct span packed);

/* Appends MessagePack. Returns NULL, or what is wrong with the text. */
const char *amdgpu_read_yaml(struct buffer *packed, struct span text);
