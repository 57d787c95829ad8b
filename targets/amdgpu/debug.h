/* Fills code->emitted, which must be set. */
#pragma once

#include "targets/amdgpu/machine/stream.h"

/* After the code is written. */
void amdgpu_record_places(const struct amdgpu_stream *stream);
