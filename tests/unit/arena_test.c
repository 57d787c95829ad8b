#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>
#undef fail

#include "base/array.h"
#include "base/page_pool.h"

enum { MILLION = 1 << 20 };

static void *map_block(void *context, size_t size) {
  ++*(int *)context;
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void unmap_block(void *context, void *memory, size_t size) {
  --*(int *)context;
  munmap(memory, size);
}

static void an_expected_array_grows_in_place(void **state) {
  (void)state;
  struct arena arena;
  arena_init(&arena, &system_allocator, NULL);
  index_array numbers = {0};
  array_expect(&arena, &numbers, (size_t)3 * MILLION);
  const uint32_t *first = numbers.items;
  assert_true(numbers.capacity < MILLION);
  for (uint32_t i = 0; i < 3 * MILLION; i++) array_push(&arena, &numbers, i);
  assert_ptr_equal(numbers.items, first);
  arena_destroy(&arena);
}

static void check_and_retire(struct arena *arena, index_array *numbers, uint32_t salt) {
  uint32_t wrong = 0;
  for (uint32_t i = 0; i < numbers->count; i++) wrong += numbers->items[i] != (i ^ salt);
  assert_int_equal(wrong, 0);
  arena_retire(arena, numbers->items);
  arena_collect(arena);
  *numbers = (index_array){0};
}

/* Three arrays grow in turns, each on the pages that the others drop. */
static void moving_pages_spoils_nothing_and_loses_no_block(void **state) {
  (void)state;
  int blocks = 0;
  struct page_pool pages = {0};
  struct arena arena;
  arena_init(&arena, &(struct allocator){map_block, unmap_block, &blocks}, NULL);
  arena.pages = &pages;
  index_array arrays[3] = {0};
  for (uint32_t turn = 0; turn < 30; turn++) {
    uint32_t salt = turn % 3;
    index_array *numbers = &arrays[salt];
    if (turn % 4 == 3) check_and_retire(&arena, numbers, salt);
    if (turn % 8 == 3) array_expect(&arena, numbers, (size_t)2 * MILLION);
    for (uint32_t more = 400009 * (turn % 5); more--;) array_push(&arena, numbers, numbers->count ^ salt);
  }
  for (uint32_t salt = 0; salt < 3; salt++) check_and_retire(&arena, &arrays[salt], salt);
  assert_int_not_equal(pages.count, 0);
  arena_destroy(&arena);
  page_pool_release(&pages, &arena.allocator);
  assert_int_equal(blocks, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_expected_array_grows_in_place),
      cmocka_unit_test(moving_pages_spoils_nothing_and_loses_no_block),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
