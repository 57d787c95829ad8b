#include "io/ring.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <unistd.h>

#include "io/system.h"

struct ring_write {
  uint8_t *block;
  size_t size; /* 0 when the block is free */
  uint64_t offset;
};

struct ring {
  struct io_uring queues;
  int file, error;
  bool is_refused; /* the kernel would not take a submission, so the rest is written directly */
  unsigned next;
  struct ring_write writes[RING_DEPTH];
};

struct ring *ring_open(struct arena *arena, int file, size_t block_size) {
  struct ring *ring = arena_new(arena, struct ring, 1);
  ring->file = file;
  for (unsigned i = 0; i < RING_DEPTH; i++) ring->writes[i].block = arena_allocate(arena, block_size);
  return io_uring_queue_init(RING_DEPTH, &ring->queues, 0) == 0 ? ring : NULL;
}

/* Whatever the kernel did not write, for any reason, is written directly: that either mends it (a short write, an
 * old kernel, a submitter that has exited) or gives the real error. */
static void complete(struct ring *ring, struct ring_write *write, size_t written) {
  if (!ring->error)
    ring->error =
        write_fully(ring->file, write->block + written, write->size - written, (int64_t)(write->offset + written));
  write->size = 0;
}

struct io_uring_cqe *ring_await(struct io_uring *queues) {
  struct io_uring_cqe *completion;
  /* The kernel still reads our memory, so we must outwait it; completions arrive without the system call. */
  for (int result; (result = io_uring_wait_cqe(queues, &completion));)
    if (result != -EINTR) poll(&(struct pollfd){.fd = queues->ring_fd, .events = POLLIN}, 1, 1);
  return completion;
}

static void wait_for(struct ring *ring, const struct ring_write *wanted) {
  while (wanted->size) {
    struct io_uring_cqe *completion = ring_await(&ring->queues);
    complete(ring, io_uring_cqe_get_data(completion), completion->res > 0 ? (size_t)completion->res : 0);
    io_uring_cqe_seen(&ring->queues, completion);
  }
}

static bool submit(struct ring *ring, struct ring_write *write) {
  struct io_uring_sqe *entry = ring->is_refused ? NULL : io_uring_get_sqe(&ring->queues);
  if (!entry) return false;
  io_uring_prep_write(entry, ring->file, write->block, (unsigned)write->size, write->offset);
  io_uring_sqe_set_data(entry, write);
  ring->is_refused = io_uring_submit(&ring->queues) != 1;
  return !ring->is_refused;
}

int ring_write(struct ring *ring, uint8_t **block, size_t size, uint64_t offset) {
  struct ring_write *write = &ring->writes[ring->next++ % RING_DEPTH];
  wait_for(ring, write);
  uint8_t *spare = write->block;
  *write = (struct ring_write){*block, size, offset};
  *block = spare;
  if (!submit(ring, write)) complete(ring, write, 0);
  return ring->error;
}

int ring_drain(struct ring *ring) {
  for (unsigned i = 0; i < RING_DEPTH; i++) wait_for(ring, &ring->writes[i]);
  return ring->error;
}

void ring_close(struct ring *ring) {
  ring_drain(ring);
  io_uring_queue_exit(&ring->queues);
}
