#pragma once

#include "machine/schedule.h"

/* Fails with an internal error unless the `count` instructions of `old` mean the same in this order. One more follows
 * them and stays, which may end its block. */
void check_schedule(const struct machine_code *code, const struct pipeline *pipeline, const struct instruction *old,
                    const uint16_t *order, uint32_t count, bool ends_block);
