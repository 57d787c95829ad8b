#include <stdio.h>

__attribute__((constructor)) static void plain(void) { puts("plain"); }
__attribute__((constructor(2000))) static void late(void) { puts("2000"); }
__attribute__((constructor(300))) static void early(void) { puts("300"); }
__attribute__((destructor(300))) static void last(void) { puts("~300"); }
__attribute__((destructor)) static void first(void) { puts("~plain"); }

int main(void) { return puts("main") < 0; }
