/* Texels: the elements of typed buffers and of images, whose format a resource or the instruction gives. */
#pragma once

#include "access.h"

enum number_type { UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT = 7 };

struct texel_format {
  const uint8_t *bits; /* of four channels, from the lowest; zero for one that is not stored */
  enum number_type type;
  unsigned size;       /* in bytes */
  unsigned selections; /* three bits for each component: 0 or 1 for that constant, and 4 to 7 for a channel */
};

/* `code` has the layout in its low four bits and the type above, unless the chip has UNIFIED_FORMATS. */
struct texel_format texel_format(const struct wave *wave, unsigned code, unsigned selections);

/* The four components, as numbers. A place that is nowhere has zeros in all channels. */
void read_texel(struct wave *wave, unsigned lane, struct place place, const struct texel_format *format,
                double *components);

/* Each moves the components in `mask` between consecutive items of the instruction's registers and the texel. */
void put_components(struct wave *wave, const struct instruction *instruction, unsigned lane, enum number_type type,
                    unsigned mask, const double *components);
void store_texel(struct wave *wave, const struct instruction *instruction, unsigned lane, struct place place,
                 const struct texel_format *format, unsigned mask);
