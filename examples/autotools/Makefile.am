bin_PROGRAMS = hello
hello_SOURCES = ../hello/main.c ../hello/fibonacci.c
