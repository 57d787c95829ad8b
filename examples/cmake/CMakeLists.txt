# An ordinary CMake project: the flag comes from outside.
#   export CC="clang-22 --target=mipsel-linux-gnu" LDFLAGS=-static
#   export CFLAGS="-O2 -fpass-plugin=/usr/lib/dagmill/dagmill-clang.so"
#   cmake -B build -DCMAKE_SYSTEM_NAME=Linux && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(hello C)

add_executable(hello ../hello/main.c ../hello/fibonacci.c)
