/* The values of all options, the shared ones and each target's, set and stored by name. */
#pragma once

#include "object/options.h"
#include "object/packed.h"

struct target_family;

struct settings {
  struct options options;
  void **targets; /* by the index of target_family_at */
};

/* The rows of all tables, the shared ones first; NULL past the last. */
const struct option_row *option_at(size_t index);

bool is_ignored_by_a_target(struct span name);

/* No option is set. */
void clear_settings(struct settings *settings, struct arena *arena);

/* Sets each option of this name, and returns false if there is none. What a user gives may set only flags. `value` may
 * be NULL, and is not copied. */
bool set_option(struct settings *settings, struct span name, const char *value, bool is_from_user, struct arena *arena);

/* Points `options.target` at the family's own options. */
void choose_target_options(struct settings *settings, const struct target_family *family);

/* The names and values of the options that are set. Unpacked settings point into the packed bytes. */
void pack_settings(struct buffer *packed, const struct settings *settings);
void unpack_settings(struct unpacker *unpacker, struct settings *settings);

/* Word `position` of "a|b|c"; empty past the last. */
struct span option_word(const char *words, unsigned position);
