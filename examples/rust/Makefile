# A debug build: rustc writes bitcode, dagmill compiles it, and gcc links it.
RUSTC = rustc --target=mipsel-unknown-linux-gnu --edition=2024 --crate-type=rlib -Ccodegen-units=1 -g -L$(LIBRARY)
LIBRARY = library

words: words.rs $(LIBRARY)/compiler_builtins.bc
	$(RUSTC) -Cpanic=abort --emit=llvm-bc $<
	dagmill -O0 words.bc -o words.o
	dagmill -function-sections $(LIBRARY)/core.bc -o core.o
	mipsel-linux-gnu-gcc -static -Wl,--gc-sections words.o core.o -o $@

# Rust ships no library for MIPS, so `core` is built from source, once. libgcc stands in for compiler_builtins.
UNSTABLE = RUSTC_BOOTSTRAP=1 $(RUSTC) -O --cap-lints=allow --emit=llvm-bc,metadata --out-dir=$(LIBRARY)
$(LIBRARY)/compiler_builtins.bc:
	$(UNSTABLE) --crate-name=core "$$(rustc --print=sysroot)/lib/rustlib/src/rust/library/core/src/lib.rs"
	echo '#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]' | $(UNSTABLE) --crate-name=compiler_builtins -
