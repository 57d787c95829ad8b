/* dagmill.h as a host uses it: from many threads, with callbacks, and cancelled. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "dagmill.h"

enum { FUNCTIONS = 3000, CALLERS = 6 };

static const char *const flags[] = {"-mtriple=mips64el-linux-gnuabi64", NULL};
static char module[FUNCTIONS * 100];
static struct dagmill_pool *pool;

static struct dagmill_job job_for(const char *text) {
  return (struct dagmill_job){.input_path = "named.ll", .input = text, .input_size = strlen(text), .flags = flags};
}

static int set_up(void **state) {
  (void)state;
  for (int i = 0, length = 0; i < FUNCTIONS; i++)
    length += sprintf(module + length, "define i64 @f%d(i64 %%a) {\n%%b = mul i64 %%a, %d\nret i64 %%b\n}\n", i, i);
  pool = dagmill_pool_create(&(struct dagmill_pool_settings){.threads = 5});
  return !pool;
}

static int tear_down(void **state) {
  (void)state;
  dagmill_pool_destroy(pool);
  return 0;
}

static void *compile(void *job) {
  dagmill_compile(pool, job, 1, NULL);
  return NULL;
}

static void callers_get_the_same_bytes(void **state) {
  (void)state;
  struct dagmill_job jobs[CALLERS];
  pthread_t threads[CALLERS];
  for (int i = 0; i < CALLERS; i++) {
    jobs[i] = job_for(module);
    pthread_create(&threads[i], NULL, compile, &jobs[i]);
  }
  for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
  for (int i = CALLERS - 1; i >= 0; i--) {
    assert_int_equal(jobs[i].status, DAGMILL_OK);
    assert_int_equal(jobs[i].functions, FUNCTIONS);
    assert_int_equal(jobs[i].output_size, jobs[0].output_size);
    assert_memory_equal(jobs[i].output, jobs[0].output, jobs[0].output_size);
    dagmill_release_output(pool, &jobs[i]);
  }
}

static bool cancel_at_once(void *context, const struct dagmill_progress *progress) {
  (void)context;
  return progress->functions_done == 0;
}

static void a_cancelled_call_leaves_the_pool_usable(void **state) {
  struct dagmill_job job = job_for(module);
  assert_int_equal(dagmill_compile(pool, &job, 1, &(struct dagmill_run){.progress = cancel_at_once}),
                   DAGMILL_CANCELLED);
  assert_null(job.output);
  callers_get_the_same_bytes(state);
}

static void describe(void *text, const struct dagmill_diagnostic *diagnostic) {
  sprintf(text, "%s:%u in %s", diagnostic->file, diagnostic->line, diagnostic->symbol);
}

static void an_error_belongs_to_its_job(void **state) {
  (void)state;
  char text[100] = "";
  struct dagmill_job jobs[] = {job_for("define i32 @f() {\nret i8 1\n}\n"), job_for("@g = global i8 1")};
  struct dagmill_run run = {.diagnostic = describe, .context = text, .keep_going = true};
  assert_int_equal(dagmill_compile(pool, jobs, 2, &run), DAGMILL_BAD_INPUT);
  assert_string_equal(text, "named.ll:2 in f");
  assert_int_equal(jobs[1].status, DAGMILL_OK);
  assert_memory_equal(jobs[1].output, "\177ELF", 4);
  dagmill_release_output(pool, &jobs[1]);
}

static void a_caller_needs_little_stack(void **state) {
  (void)state;
  struct dagmill_job job = job_for(module);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  assert_int_equal(pthread_attr_setstacksize(&attributes, 32 << 10), 0);
  assert_int_equal(pthread_create(&thread, &attributes, compile, &job), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  assert_int_equal(job.status, DAGMILL_OK);
  dagmill_release_output(pool, &job);
}

/* The limit is the least that one caller with one thread gets by with. */
static void callers_wait_for_memory(void **state) {
  enum { VARIABLES = 30000, STEP = 1 << 20 };
  static char large[VARIABLES * 40];
  for (int i = 0, length = 0; i < VARIABLES; i++) length += sprintf(large + length, "@v%d = global i32 %d\n", i, i);
  struct dagmill_pool *usual = pool;
  struct dagmill_job jobs[CALLERS] = {{.status = DAGMILL_NO_MEMORY}};
  uint64_t limit = 15 * STEP;
  while (jobs[0].status == DAGMILL_NO_MEMORY) {
    pool = dagmill_pool_create(&(struct dagmill_pool_settings){.threads = 1, .max_memory = limit += STEP});
    jobs[0] = job_for(large);
    compile(&jobs[0]);
    dagmill_release_output(pool, &jobs[0]);
    dagmill_pool_destroy(pool);
  }
  pool = dagmill_pool_create(&(struct dagmill_pool_settings){.threads = CALLERS, .max_memory = limit});
  pthread_t threads[CALLERS];
  for (int i = 0; i < CALLERS; i++) {
    jobs[i] = job_for(large);
    pthread_create(&threads[i], NULL, compile, &jobs[i]);
  }
  for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < CALLERS; i++) {
    assert_int_equal(jobs[i].status, DAGMILL_OK);
    dagmill_release_output(pool, &jobs[i]);
  }
  tear_down(state);
  pool = usual;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(callers_get_the_same_bytes),  cmocka_unit_test(a_cancelled_call_leaves_the_pool_usable),
      cmocka_unit_test(an_error_belongs_to_its_job), cmocka_unit_test(a_caller_needs_little_stack),
      cmocka_unit_test(callers_wait_for_memory),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
