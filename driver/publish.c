/* The end of a job whose output is complete. Writing it directly is cheapest while the storage answers at once. A
 * worker that has had to wait leaves its outputs to a ring instead, and compiles the next module meanwhile. */
#include <sys/resource.h>

#include "driver/job.h"
#include "io/publisher.h"

enum {
  SLOW_NANOSECONDS = 500000, /* a local disk's cache takes a tenth of this */
  SLOW_IN_A_ROW = 3,         /* which a thread that was only preempted is not */
};

static void publish(struct job *job, struct worker *worker) {
  publish_output(job);
  job->request->was_cached = job->is_from_cache;
  job_report_kernels(job, worker);
  if (worker->recorder) record_event(worker->recorder, "io_uring writes", job->output.ring_writes);
}

/* Ends the jobs whose outputs have landed, and waits until at most `most` are in flight. */
static void land(struct worker *worker, unsigned most) {
  for (struct output *output;
       (output = publisher_take(worker->publisher, publisher_count(worker->publisher) > most));) {
    struct job *job = (struct job *)((char *)output - offsetof(struct job, output));
    job_try(job, worker, TASK_FINISH, publish);
    job_end(job);
  }
}

static void land_all(struct task *task, struct pool_worker *scheduled) {
  (void)task;
  struct worker *worker = worker_of(scheduled);
  land(worker, 0);
  worker->slow_outputs = 0;
}

/* The host and the modules that are being compiled need descriptors too. */
static bool has_descriptors(const struct dagmill_pool *pool) {
  struct rlimit files;
  return !getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur / 4 >= (rlim_t)PUBLISHER_DEPTH * pool->pool.size;
}

static bool should_use_ring(struct job *job, struct worker *worker) {
  struct dagmill_pool *pool = job->run->pool;
  if (worker->slow_outputs < SLOW_IN_A_ROW || job->run->job_count == 1 || pool->memory_limit) return false;
  if (!worker->has_tried_ring && has_descriptors(pool)) worker->publisher = publisher_open(&pool->shared);
  worker->has_tried_ring = true;
  return worker->publisher && publisher_accepts(&job->output) && !run_is_cancelled(job->run);
}

static void take_off(struct job *job, struct worker *worker) { publisher_start(worker->publisher, &job->output); }

void publish_and_end(struct job *job, struct worker *worker) {
  static struct task landing = {land_all};
  if (!should_use_ring(job, worker)) {
    bool is_timed = publisher_accepts(&job->output);
    uint64_t start = wall_clock();
    job_try(job, worker, TASK_FINISH, publish);
    if (is_timed) worker->slow_outputs = wall_clock() - start > SLOW_NANOSECONDS ? worker->slow_outputs + 1 : 0;
    job_end(job);
  } else {
    unsigned before = publisher_count(worker->publisher);
    job_try(job, worker, TASK_FINISH, take_off);
    if (publisher_count(worker->publisher) == before) job_end(job);
    worker->scheduled->before_sleep = &landing;
  }
  if (worker->publisher) land(worker, PUBLISHER_DEPTH - 1);
}
