#pragma once

#include "machine/target.h"

/* Where more than `room` registers of a bank are live in SSA code, computes cheap long-lived values again at their
 * uses. `is_cheap` says which instructions of one result may be repeated wherever their sources are at hand. Returns
 * whether anything changed. */
bool rematerialize(struct machine_code *code, unsigned bank, uint32_t room,
                   bool (*is_cheap)(const struct machine_code *code, const struct instruction *instruction));
