/* Files that this program stores for itself. They start with a tag that holds the format's version, then the identity
 * of the build that wrote them, and end with a checksum of all that comes before. */
#pragma once

#include "io/output.h"

struct digest {
  uint64_t low, high;
};

/* XXH3-128: it catches accidents, not forgery. */
struct digest digest_of(struct span bytes);

static inline bool digest_equal(struct digest a, struct digest b) { return a.low == b.low && a.high == b.high; }

/* Differs between any two builds of the program. Zero if the linker recorded no build ID. */
struct digest build_identity(void);

enum { FORMAT_TAG_SIZE = 16 };

/* `tag` is a name and a version, such as "dagmill-shard 1". */
void checksummed_begin(struct output *output, const char *tag);
void checksummed_end(struct output *output);

enum checksummed_state { CHECKSUMMED_INTACT, CHECKSUMMED_OTHER_FORMAT, CHECKSUMMED_DAMAGED, CHECKSUMMED_OTHER_BUILD };

/* Narrows an undamaged file, of any build, to what was written between checksummed_begin and checksummed_end. */
enum checksummed_state checksummed_open(struct span *file, const char *tag);
