# make -j8
DAGMILL ?= dagmill
CLANG ?= clang-22
TRIPLE = mipsel-linux-gnu
VPATH = ../hello

hello: main.o fibonacci.o
	$(TRIPLE)-gcc -static $^ -o $@

%.o: %.c # cancels Make's built-in rule

%.bc: %.c
	$(CLANG) --target=$(TRIPLE) -O2 -fPIC -c -emit-llvm $< -o $@

# The + hands dagmill the job server, so that its threads count against -j. The depfile names the flag file.
%.o: %.bc
	+$(DAGMILL) @codegen.flags -MD $< -o $@

.SECONDARY:
-include $(wildcard *.d)
