/* Writes blocks to a file through io_uring while the caller goes on. Any one thread at a time may use it. */
#pragma once

#include "base/arena.h"

enum { RING_DEPTH = 4 };

struct io_uring;
struct ring;

/* NULL where io_uring is refused. The ring owns RING_DEPTH blocks of `block_size` bytes. */
struct ring *ring_open(struct arena *arena, int file, size_t block_size);

/* Starts to write `*block`, and replaces it with a free one. This and ring_drain return 0 or an errno value, which
 * may be that of an earlier write. */
int ring_write(struct ring *ring, uint8_t **block, size_t size, uint64_t offset);
int ring_drain(struct ring *ring);

/* Waits for the writes in flight. */
void ring_close(struct ring *ring);

/* Waits for the next completion of any ring, whatever fails meanwhile. */
struct io_uring_cqe *ring_await(struct io_uring *queues);
