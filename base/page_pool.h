/* Giant blocks that are no longer needed, and whose pages wait to be moved into the next ones.
 *
 * Each phase of a giant function drops as many pages as the next one takes. The kernel would clear every one, and a
 * virtual machine may have to fetch it back from its host, at many times that cost. Moving pages, unlike reusing
 * addresses, leaves none idle under the unused end of an array.
 *
 * The blocks must be private anonymous memory. For one thread; a zeroed set is empty. */
#pragma once

#include "base/arena.h"

enum { HUGE_PAGE = 2 << 20, MOST_SPARE_BLOCKS = 64 };

struct spare_block {
  void *memory;
  size_t size;
  char *next, *end; /* the pages that it has left */
};

struct page_pool {
  struct spare_block items[MOST_SPARE_BLOCKS];
  unsigned count;
};

/* Takes over a block, whose first `backed` bytes probably have pages, or else releases it. */
void page_pool_add(struct page_pool *pages, const struct allocator *allocator, void *memory, size_t size,
                   size_t backed);

/* Moves pages under the range, as far as there are any. Its contents are lost. False if it is lost itself, because
 * the system is out of memory. */
bool page_pool_back(struct page_pool *pages, const struct allocator *allocator, char *start, const char *end);

void page_pool_release(struct page_pool *pages, const struct allocator *allocator);
