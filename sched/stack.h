/* The stack that tasks may count on. */
#pragma once

#include <pthread.h>

#include "base/bits.h"

/* Starts a thread with a large stack. It blocks the signals that are sent to a process, which belong to the host's
 * threads. */
bool start_thread(pthread_t *thread, void *(*function)(void *argument), void *argument);

/* Calls the function on this thread if enough of its stack is left, and else on a new one, which it waits for. False
 * if that cannot start. */
bool call_with_room(void *(*function)(void *argument), void *argument);
