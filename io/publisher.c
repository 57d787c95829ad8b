/* A flight has two legs: opening the temporary file, then a chain that writes, closes and renames it. They cannot be
 * one chain, as that needs a descriptor of the ring's own, whose closing does not report a file server's errors. */
#include "io/publisher.h"

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>

#include "io/ring.h"

enum step { STEP_OPEN, STEP_WRITE, STEP_CLOSE, STEP_RENAME, STEP_COUNT };

enum { FIRST_NAME = 1000 }; /* past those of files that the thread writes directly */

struct flight {
  struct output *output; /* NULL if the slot is free */
  unsigned awaited;      /* completions */
};

struct publisher {
  struct io_uring queues;
  struct flight flights[PUBLISHER_DEPTH];
  unsigned count, names_made;
  bool is_refused; /* the kernel would not take a submission, so nothing more is submitted */
};

static bool has_operations(struct io_uring *queues) {
  struct io_uring_probe *probe = io_uring_get_probe_ring(queues);
  bool has_all = probe && io_uring_opcode_supported(probe, IORING_OP_RENAMEAT); /* the last that Linux got */
  io_uring_free_probe(probe);
  return has_all;
}

struct publisher *publisher_open(const struct allocator *allocator) {
  struct publisher *publisher = allocator->allocate(allocator->context, sizeof *publisher);
  if (!publisher) return NULL;
  *publisher = (struct publisher){0};
  if (io_uring_queue_init(PUBLISHER_DEPTH * STEP_COUNT, &publisher->queues, 0) == 0) {
    if (has_operations(&publisher->queues)) return publisher;
    io_uring_queue_exit(&publisher->queues);
  }
  allocator->release(allocator->context, publisher, sizeof *publisher);
  return NULL;
}

void publisher_close(struct publisher *publisher, const struct allocator *allocator) {
  if (!publisher) return;
  io_uring_queue_exit(&publisher->queues);
  allocator->release(allocator->context, publisher, sizeof *publisher);
}

unsigned publisher_count(const struct publisher *publisher) { return publisher->count; }

/* A buffered write that the kernel tries at once would block this thread on some file systems. */
static void add_step(struct publisher *publisher, struct flight *flight, struct io_uring_sqe *entry, enum step step) {
  bool is_linked = step == STEP_WRITE || step == STEP_CLOSE;
  io_uring_sqe_set_flags(entry, IOSQE_ASYNC | (is_linked ? IOSQE_IO_LINK : 0));
  io_uring_sqe_set_data64(entry, (uint64_t)(flight - publisher->flights) * STEP_COUNT + step);
}

static void submit(struct publisher *publisher, struct flight *flight, int steps) {
  int taken = io_uring_submit(&publisher->queues);
  flight->awaited = taken > 0 ? (unsigned)taken : 0;
  publisher->is_refused = taken != steps;
}

void publisher_start(struct publisher *publisher, struct output *output) {
  struct flight *flight = publisher->flights;
  while (flight->output) flight++;
  bool has_name =
      !publisher->is_refused && temporary_reserve_name(&output->temporary, FIRST_NAME + publisher->names_made++);
  *flight = (struct flight){output, 0};
  publisher->count++;
  if (!has_name) return;
  struct io_uring_sqe *entry = io_uring_get_sqe(&publisher->queues);
  io_uring_prep_openat(entry, AT_FDCWD, output->temporary.name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  add_step(publisher, flight, entry, STEP_OPEN);
  submit(publisher, flight, 1);
  if (!flight->awaited) temporary_forget_name(&output->temporary);
}

/* A step that fails, as a short write does, cancels those after it. */
static void start_chain(struct publisher *publisher, struct flight *flight) {
  const struct output *output = flight->output;
  const struct temporary *temporary = &output->temporary;
  if (publisher->is_refused || name_guard_is_closed(temporary->guard)) return;
  struct io_uring_sqe *entry = io_uring_get_sqe(&publisher->queues);
  io_uring_prep_write(entry, temporary->file, output->block, (unsigned)output->used, 0);
  add_step(publisher, flight, entry, STEP_WRITE);
  entry = io_uring_get_sqe(&publisher->queues);
  io_uring_prep_close(entry, temporary->file);
  add_step(publisher, flight, entry, STEP_CLOSE);
  entry = io_uring_get_sqe(&publisher->queues);
  io_uring_prep_renameat(entry, AT_FDCWD, temporary->name, AT_FDCWD, temporary->destination, 0);
  add_step(publisher, flight, entry, STEP_RENAME);
  submit(publisher, flight, STEP_COUNT - STEP_WRITE);
}

static void complete(struct publisher *publisher, uint64_t number, int result) {
  struct flight *flight = &publisher->flights[number / STEP_COUNT];
  struct output *output = flight->output;
  enum step step = number % STEP_COUNT;
  flight->awaited--;
  if (step == STEP_OPEN && result >= 0) {
    output->temporary.file = result;
    output->temporary.is_open = true;
    start_chain(publisher, flight);
  }
  /* Even a close that fails frees the descriptor. */
  if (step == STEP_CLOSE && result != -ECANCELED) output->temporary.is_open = false;
  if (step == STEP_RENAME && !result) output->is_published = true;
  if ((step == STEP_OPEN && result < 0) || (step == STEP_RENAME && !result)) temporary_forget_name(&output->temporary);
}

struct output *publisher_take(struct publisher *publisher, bool may_wait) {
  while (publisher->count) {
    struct io_uring_cqe *completion;
    for (; io_uring_cq_ready(&publisher->queues); io_uring_cqe_seen(&publisher->queues, completion)) {
      io_uring_peek_cqe(&publisher->queues, &completion);
      complete(publisher, io_uring_cqe_get_data64(completion), completion->res);
    }
    for (struct flight *flight = publisher->flights; flight < publisher->flights + PUBLISHER_DEPTH; flight++) {
      struct output *output = flight->output;
      if (!output || flight->awaited) continue;
      temporary_close(&output->temporary);
      output->ring_writes += output->is_published;
      flight->output = NULL;
      publisher->count--;
      return output;
    }
    if (!may_wait) break;
    ring_await(&publisher->queues);
  }
  return NULL;
}
