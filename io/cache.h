/* A folder of finished outputs, named by their key. Entries appear by rename and carry a checksum, so any number of
 * processes may share it and die at any time. */
#pragma once

#include "io/checksummed.h"
#include "io/input.h"

/* Loads an entry into `file` and gives its notes and contents. False if there is none, or a damaged one. */
bool cache_find(struct arena *arena, const char *folder, struct digest key, struct input *file, struct span *notes,
                struct span *contents);

/* Stores a copy of `contents`, with notes on them, through `entry`, which the caller closes. Returns the bytes that it
 * added. */
uint64_t cache_store(const char *folder, struct digest key, struct span notes, struct output *contents,
                     struct output *entry);

/* Records what was added, and removes the least recently used entries if the folder now passes `limit` bytes. Never
 * fails. */
void cache_trim(const struct allocator *allocator, const char *folder, uint64_t added, uint64_t limit);
