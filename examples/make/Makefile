# An ordinary Makefile: the flag comes from outside.
#   make CC="clang-22 --target=mipsel-linux-gnu" LDFLAGS=-static \
#     CFLAGS="-O2 -fpass-plugin=/usr/lib/dagmill/dagmill-clang.so"
VPATH = ../hello

hello: main.o fibonacci.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
