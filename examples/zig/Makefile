# A debug build: Zig writes bitcode, dagmill compiles it, and Zig links it with its runtime.
ZIG = zig build-exe -target mipsel-linux-musleabi

words: words.zig
	$(ZIG) $< -fno-emit-bin -femit-llvm-bc=words.bc
	dagmill -O0 -relocation-model=static words.bc -o words.o
	$(ZIG) words.o
