#include "cli/command.h"

int main(int count, char **words) { return command_main(count, (const char *const *)words); }
