# An ordinary Meson project: the flag comes from outside.
#   export CFLAGS="-O2 -fpass-plugin=/usr/lib/dagmill/dagmill-clang.so" LDFLAGS=-static
#   meson setup build --cross-file mipsel.ini && ninja -C build
project('hello', 'c')

executable('hello', '../hello/main.c', '../hello/fibonacci.c')
