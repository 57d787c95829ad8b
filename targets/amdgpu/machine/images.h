/* Instructions on images. Selection emits any result, any data, the address as one tuple, the resource, the controls as
 * an immediate, and the sampler or OPERAND_NONE. An item has the controls in `extra`, the resource as its base and the
 * sampler as its scalar offset. */
#pragma once

#include "targets/amdgpu/machine/item.h"

/* As the encodings number them. */
enum amdgpu_dimensions {
  AMDGPU_1D,
  AMDGPU_2D,
  AMDGPU_3D,
  AMDGPU_CUBE,
  AMDGPU_1D_ARRAY,
  AMDGPU_2D_ARRAY,
  AMDGPU_2D_MSAA,
  AMDGPU_2D_MSAA_ARRAY
};

extern const char *const amdgpu_dimension_names[AMDGPU_2D_MSAA_ARRAY + 1];

union amdgpu_image_controls {
  struct {
    uint32_t components : 4; /* dmask */
    uint32_t dimensions : 3;
    uint32_t is_unnormalized : 1, has_short_address : 1, has_short_data : 1;
    uint32_t address_units : 4, data_units : 3;
    uint32_t reports_missing : 1, reports_level : 1; /* tfe and lwe, in a last register of the data */
  };
  uint32_t bits;
};

enum { AMDGPU_IMAGE_UNITS = 8, AMDGPU_SAMPLER_UNITS = 4 };

void amdgpu_encode_image(const struct amdgpu_chip *chip, const struct item *item, struct piece *piece);

/* Its operands and its own modifiers, with the cache's left to the caller: those go between the two parts. */
void amdgpu_print_image(const struct amdgpu_chip *chip, const struct item *item, struct buffer *text);
void amdgpu_print_image_sizes(const struct amdgpu_chip *chip, const struct item *item, struct buffer *text);
