#include "cli/bazel.h"

#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>

#include "cli/console.h"
#include "cli/memory.h"
#include "sched/atomics.h"

struct server {
  const struct command *startup;
  struct dagmill_pool *pool;
  pthread_mutex_t lock; /* guards standard output and `running` */
  pthread_cond_t answered;
  struct request *running;
};

/* Each waits in the pool on a thread of its own. */
struct request {
  struct server *server;
  struct request *next;
  json_t *message;
  int id;
  uint64_t is_cancelled;
};

/* NULL at the end, or on nonsense. */
static json_t *read_message(FILE *in) { return json_loadf(in, JSON_DISABLE_EOF_CHECK, NULL); }

static int run_request(struct request *request, FILE *messages) {
  const struct command *startup = request->server->startup;
  const json_t *arguments = json_object_get(request->message, "arguments");
  const char **words =
      (const char **)allocate_or_exit((json_array_size(arguments) + startup->flags.count + 1) * sizeof *words);
  size_t count = 0;
  for (; count < startup->flags.count; count++) words[count] = startup->flags.items[count];
  for (size_t i = 0; i < json_array_size(arguments); i++) {
    const char *word = json_string_value(json_array_get(arguments, i));
    words[count++] = word ? word : "";
  }

  struct command command;
  command_init(&command, startup->guard, messages, messages);
  const char *folder = json_string_value(json_object_get(request->message, "sandboxDir"));
  command.folder = folder && *folder ? folder : NULL;
  command.is_cancelled = &request->is_cancelled;
  command.cache = startup->cache;
  command.cache_size = startup->cache_size;
  command.owns_no_streams = true;
  int status = command_prepare(&command, words, count) ? command_run(&command, request->server->pool) : 1;
  command_destroy(&command);
  free((void *)words);
  return status;
}

static void answer(struct request *request, int status, const char *output) {
  bool was_cancelled = status && load_relaxed(&request->is_cancelled);
  print_json_line(stdout, json_pack("{s:i, s:o, s:i, s:b}", "exitCode", status, "output", text_as_json(output),
                                    "requestId", request->id, "wasCancelled", was_cancelled));
}

static void *serve_request(void *argument) {
  struct request *request = argument;
  struct server *server = request->server;
  char *output = NULL;
  size_t length;
  FILE *messages = open_memstream(&output, &length);
  int status = messages ? run_request(request, messages) : 1;
  if (messages) fclose(messages);

  pthread_mutex_lock(&server->lock);
  answer(request, status, output ? output : "dagmill: error: out of memory\n");
  struct request **link = &server->running;
  while (*link != request) link = &(*link)->next;
  *link = request->next;
  free(output);
  json_decref(request->message);
  free(request);
  pthread_cond_signal(&server->answered);
  pthread_mutex_unlock(&server->lock);
  return NULL;
}

/* A request that has been answered already is past cancelling, and gets no second answer. */
static void cancel(struct server *server, int id) {
  pthread_mutex_lock(&server->lock);
  for (struct request *request = server->running; request; request = request->next)
    if (request->id == id) store_relaxed(&request->is_cancelled, true);
  pthread_mutex_unlock(&server->lock);
}

/* Takes over the message. */
static void dispatch(struct server *server, json_t *message) {
  int id = (int)json_integer_value(json_object_get(message, "requestId"));
  if (json_is_true(json_object_get(message, "cancel"))) {
    cancel(server, id);
    json_decref(message);
    return;
  }
  struct request *request = allocate_or_exit(sizeof *request);
  pthread_mutex_lock(&server->lock);
  *request = (struct request){server, server->running, message, id, false};
  server->running = request;
  pthread_mutex_unlock(&server->lock);
  pthread_t thread;
  if (pthread_create(&thread, NULL, serve_request, request) == 0)
    pthread_detach(thread);
  else
    serve_request(request);
}

int serve_bazel(struct command *startup, struct dagmill_pool *pool) {
  struct server server = {startup, pool, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL};
  for (json_t *message; (message = read_message(stdin));) dispatch(&server, message);
  pthread_mutex_lock(&server.lock);
  while (server.running) pthread_cond_wait(&server.answered, &server.lock);
  pthread_mutex_unlock(&server.lock);
  if (feof(stdin)) return 0;
  console_message(startup, DAGMILL_ERROR, "cannot read a request; the worker speaks Bazel's JSON protocol only");
  return 1;
}
