# cmake -G Ninja -B build -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=mipsel-linux-gnu-gcc && ninja -C build
cmake_minimum_required(VERSION 3.20)
project(hello C)

find_program(DAGMILL dagmill REQUIRED)
find_program(CLANG NAMES clang-22 clang REQUIRED)

# Adds C files to a target by way of clang and dagmill.
function(dagmill_sources target)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM name)
    add_custom_command(OUTPUT ${name}.bc DEPENDS ${source} DEPFILE ${name}.bc.d
      COMMAND ${CLANG} --target=mipsel-linux-gnu -O2 -fPIC -c -emit-llvm ${source} -MD -MF ${name}.bc.d -o ${name}.bc)
    add_custom_command(OUTPUT ${name}.o DEPENDS ${name}.bc ${DAGMILL} DEPFILE ${name}.o.d
      COMMAND ${DAGMILL} ${name}.bc -MF ${name}.o.d -o ${name}.o)
    target_sources(${target} PRIVATE ${name}.o)
  endforeach()
endfunction()

add_executable(hello)
dagmill_sources(hello ../hello/main.c ../hello/fibonacci.c)
set_target_properties(hello PROPERTIES LINKER_LANGUAGE C LINK_OPTIONS -static)
