/* Outputs against a plain array, across blocks, holes, io_uring and the scratch file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <unistd.h>
#undef fail /* cmocka's, which would hide ours */

#include "base/buffer.h"
#include "io/input.h"
#include "io/output.h"

struct fixture {
  struct failure failure;
  struct arena arena;
  struct name_guard guard;
  struct buffer model;
  uint64_t seed;
};

static struct fixture fixture;

static uint64_t random_below(uint64_t limit) { return (mix_bits(mix_bits(++fixture.seed)) >> 20) % limit; }

static size_t random_size(void) { return random_below(1ULL << random_below(20)); }

static uint8_t *randomize(uint8_t *bytes, size_t size) {
  uint64_t start = random_below(256);
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)(start + i + i / 251);
  return bytes;
}

static int set_up(void **state) {
  *state = &fixture;
  fixture = (struct fixture){.model.arena = &fixture.arena};
  arena_init(&fixture.arena, &system_allocator, &fixture.failure);
  return 0;
}

static int tear_down(void **state) {
  arena_destroy(&((struct fixture *)*state)->arena);
  return 0;
}

static void edit_randomly(struct output *output) {
  struct buffer *model = &fixture.model;
  for (unsigned step = 0; step < 600; step++) {
    size_t size = random_size();
    if (step % 5 == 0) {
      buffer_zeros(model, size);
      output_zeros(output, size);
    } else if (step % 5 == 1 && size < model->length) {
      size_t offset = model->length - size - min_u64(random_size(), model->length - size);
      output_patch(output, offset, randomize(model->data + offset, size), size);
    } else {
      output_append(output, randomize(buffer_extend(model, size), size), size);
    }
  }
  assert_int_equal(output_size(output), model->length);
}

static void a_file_holds_what_was_written(void **state) {
  (void)state;
  char path[] = "/tmp/dagmill-output-XXXXXX";
  close(mkstemp(path));
  if (setjmp(fixture.failure.jump)) assert_string_equal(fixture.failure.message, "no failure");
  struct output output;
  struct input before = {0}, after = {0};
  output_open(&output, &fixture.arena, &fixture.guard, path);
  edit_randomly(&output);
  input_open(&before, &fixture.arena, path);
  assert_int_equal(before.bytes.length, 0);
  output_publish(&output);
  output_close(&output);
  input_open(&after, &fixture.arena, path);
  unlink(path);
  assert_true(span_equal(after.bytes, buffer_span(&fixture.model)));
  assert_true(name_guard_close(&fixture.guard));
  input_close(&after);
}

static void a_scratch_output_copies_to_memory(void **state) {
  (void)state;
  if (setjmp(fixture.failure.jump)) assert_string_equal(fixture.failure.message, "no failure");
  struct output scratch, memory;
  output_open_scratch(&scratch, &fixture.arena, &fixture.guard);
  edit_randomly(&scratch);
  output_open(&memory, &fixture.arena, &fixture.guard, NULL);
  output_copy(&memory, &scratch);
  output_close(&scratch);
  assert_true(span_equal((struct span){(const char *)memory.block, memory.used}, buffer_span(&fixture.model)));
}

static void reserved_room_takes_patches_in_any_order(void **state) {
  (void)state;
  if (setjmp(fixture.failure.jump)) assert_string_equal(fixture.failure.message, "no failure");
  for (size_t part = 100; part < 1 << 20; part *= 30) {
    struct output scratch;
    output_open_scratch(&scratch, &fixture.arena, &fixture.guard);
    size_t size = 5 * part;
    uint8_t *model = randomize(arena_allocate(&fixture.arena, size), size), *read = arena_zeroed(&fixture.arena, size);
    output_append(&scratch, model, part);
    output_reserve(&scratch, size - part);
    for (size_t at = size - part; at; at -= part)
      output_patch_settled(&scratch, at, model + at, part, &fixture.failure);
    assert_int_equal(output_size(&scratch), size);
    output_read(&scratch, 0, read, size);
    output_close(&scratch);
    assert_memory_equal(read, model, size);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(a_file_holds_what_was_written, set_up, tear_down),
      cmocka_unit_test_setup_teardown(a_scratch_output_copies_to_memory, set_up, tear_down),
      cmocka_unit_test_setup_teardown(reserved_room_takes_patches_in_any_order, set_up, tear_down),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
