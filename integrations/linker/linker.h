/* dagmill-ld stands in for ld.lld. lld resolves symbols, optimizes and links, and dagmill generates the code:
 *
 *   1. lld runs on the user's line, up to code generation. It writes the module of full LTO, and starts this program
 *      as its ThinLTO distributor, which has clang optimize each ThinLTO module.
 *   2. dagmill compiles all those modules.
 *   3. lld runs on the same line again, and the distributor answers its jobs with the objects.
 *
 * lld has no such hook for full LTO, so in step 3 it gets those inputs marked as ThinLTO. Every input thus keeps its
 * place and its symbols, and lld extracts, resolves and orders exactly as it does alone. */
#pragma once

#include <sys/types.h>

#include "cli/command.h"

/* The first argument of this program in its two roles as the distributor. */
#define OPTIMIZE_ROLE "--dagmill-optimize"
#define SUPPLY_ROLE "--dagmill-supply"

/* What the distributor leaves in its folder to ask for NAME_IN_ASCII. */
#define ASCII_REQUEST "needs-ascii"

/* What the user's line says. */
struct link_options {
  word_array flags; /* for dagmill */
  const char *output, *depfile;
  const char *stop;         /* an option with which lld needs no code of ours, or NULL */
  const char *own_back_end; /* one with which it generates code itself, or NULL */
  unsigned jobs;            /* or 0 */
  bool forces_full_lto;
};

struct link {
  struct command command; /* for its arena and files */
  word_array words;       /* as given */
  struct link_options options;
  const char *lld, *self, *work;
  word_array stood_for; /* the input of the stand-in in the folder `work`/N, by N */
};

#define link_format(link, ...) command_format(&(link)->command, __VA_ARGS__)
#define link_fail(link, ...) command_fail(&(link)->command, __VA_ARGS__)
#define add_word(link, list, word) array_push(&(link)->command.arena, list, word)

/* options.c */
void read_link_options(struct link *link);

/* tools.c */

/* From now on, a fatal signal takes effect only in end_with. */
void hold_signals(void);

/* The program that the variable names, or else the first of the two names on the PATH. */
const char *find_tool(struct link *link, const char *variable, const char *name, const char *other_name);

/* Forks. The child has its signals back, and ends if its parent does. */
pid_t start_child(struct link *link);

/* The two paths, unless NULL, get its standard output and error. */
pid_t start_tool(struct link *link, word_array words, const char *output, const char *errors);

/* Waits for any child, and returns its exit status. Fails if a fatal signal comes first. */
int wait_for_child(struct link *link);

/* Ends the children, removes the working folder and exits. */
_Noreturn void end_with(struct link *link, int status);

/* distributor.c: each returns an exit status. */
int optimize_jobs(struct link *link, const char *folder, unsigned width, const char *job_file);
int supply_objects(struct link *link, const char *folder, const char *job_file);

/* The files in a folder that end so, in order. */
word_array files_in(struct link *link, const char *folder, const char *extension);

/* stand_ins.c */

enum stand_in_purpose {
  MARK_AS_THIN,
  /* LLVM 22 garbles a path that is not ASCII when it writes the index of a ThinLTO job. */
  NAME_IN_ASCII
};

/* Given lld's --trace, makes a stand-in for each input that needs one. Returns a response file that puts them in place.
 */
struct span make_stand_ins(struct link *link, struct span trace, enum stand_in_purpose purpose);

/* Full LTO takes one file twice, but ThinLTO knows a module by its path. So each repeat of a file that has a stand-in
 * gets one of its own. */
void rename_repeats(struct link *link, word_array *line);

bool is_ascii(struct span text);

/* A path for a file that stands for this one. */
const char *stand_in_for(struct link *link, const char *path);

/* Replaces the stand-ins in lld's dependency file by what they stand for. */
void restore_depfile(struct link *link);

/* thin.c */

typedef ARRAY(struct span) file_array;

/* For bitcode, or a fat object, with a module for full LTO: a ThinLTO file for each of its modules. Else nothing. */
file_array mark_as_thin(struct arena *arena, struct span file);
