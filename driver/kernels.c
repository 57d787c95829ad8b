/* Kernels' figures on their way to the caller and the profile. */
#include "driver/job.h"

void dagmill_pool_report_kernels(struct dagmill_pool *pool, dagmill_kernel_callback *callback) {
  pool->kernel_callback = callback;
}

static void deliver(struct job *job, struct span name, const struct kernel_figures *figures, struct arena *arena) {
  struct run *run = job->run;
  struct buffer terminated = {.arena = arena};
  buffer_print(&terminated, "%.*s", SPAN_ARGUMENTS(name));
  struct dagmill_kernel kernel = {.job = job->request, .name = (const char *)terminated.data};
#define X(figure) kernel.figure = (uint32_t)figures->figure;
  KERNEL_FIGURES(X)
#undef X
  pthread_mutex_lock(&run->lock);
  run->pool->kernel_callback(run->settings.context, &kernel);
  pthread_mutex_unlock(&run->lock);
}

void job_report_kernels(struct job *job, struct worker *worker) {
  if (!job->kernels.length || (!worker->recorder && !job->run->pool->kernel_callback)) return;
  uint8_t *packed = arena_copy(&worker->arena, job->kernels.data, job->kernels.length);
  for (struct unpacker rest = {packed, packed + job->kernels.length, &worker->arena}; rest.next < rest.end;) {
    struct span name = unpack_span(&rest);
    const struct kernel_figures *figures = unpack_raw(&rest, sizeof *figures);
    if (worker->recorder) record_kernel(worker->recorder, name, figures);
    if (job->run->pool->kernel_callback) deliver(job, name, figures, &worker->arena);
  }
}
