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
  array_retire(arena, numbers);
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

static void start_with_scratch(struct arena *arena, struct arena *scratch) {
  arena_init(arena, &system_allocator, NULL);
  arena_init(scratch, &system_allocator, NULL);
  arena->scratch = scratch;
}

static void a_retired_array_lasts_its_step_and_is_then_reused(void **state) {
  (void)state;
  struct arena arena, scratch;
  start_with_scratch(&arena, &scratch);
  char *retired = arena_allocate_array(&arena, 4000);
  arena_retire(&arena, retired, 4000);
  assert_true((char *)arena_allocate_array(&arena, 1000) >= retired + 4000);
  arena_collect(&arena);
  assert_true((char *)arena_allocate_array(&arena, 4008) >= retired + 4000);
  assert_ptr_equal(arena_allocate_array(&arena, 1000), retired);
  assert_in_range((uintptr_t)arena_allocate_array(&arena, 1000), (uintptr_t)retired + 1000, (uintptr_t)retired + 3000);
  arena_destroy(&arena);
}

/* Each array is filled with its own number, so one that is handed out twice spoils another. */
static void holes_never_overlap_what_lives(void **state) {
  (void)state;
  enum { MOST = 64 };
  struct arena arena, scratch;
  start_with_scratch(&arena, &scratch);
  struct room arrays[MOST] = {0};
  bool is_after_mark[MOST] = {0};
  struct arena_mark mark = arena_mark(&arena);
  uint32_t random = 1, wrong = 0;
  for (unsigned turn = 1; turn < 20000; turn++) {
    random = random * 1664525 + 1013904223;
    unsigned number = random >> 26;
    struct room *array = &arrays[number];
    for (size_t i = 0; i < array->size; i++) wrong += ((uint8_t *)array->memory)[i] != number;
    arena_retire(&arena, array->memory, array->size);
    array->size = (random >> 8 & 0xFFF) + 1;
    array->memory = memset(arena_allocate_array(&arena, array->size), (int)number, array->size);
    is_after_mark[number] = true;
    if (turn % 5 == 0) arena_collect(&arena);
    if (turn % 101 == 0) {
      arena_rewind(&arena, mark);
      for (unsigned i = 0; i < MOST; i++)
        if (is_after_mark[i]) arrays[i] = (struct room){0};
    } else if (turn % 37 == 0) {
      mark = arena_mark(&arena);
      memset(is_after_mark, 0, sizeof is_after_mark);
    }
  }
  assert_int_equal(wrong, 0);
  arena_destroy(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_expected_array_grows_in_place),
      cmocka_unit_test(moving_pages_spoils_nothing_and_loses_no_block),
      cmocka_unit_test(a_retired_array_lasts_its_step_and_is_then_reused),
      cmocka_unit_test(holes_never_overlap_what_lives),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
