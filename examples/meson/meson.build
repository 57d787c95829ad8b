# meson setup build --cross-file mipsel.ini && ninja -C build
project('hello', 'c')

clang = find_program('clang-22', 'clang')
dagmill = find_program('dagmill')

objects = []
foreach name : ['main', 'fibonacci']
  bitcode = custom_target(input: '../hello' / name + '.c', output: name + '.bc', depfile: name + '.bc.d',
    command: [clang, '--target=mipsel-linux-gnu', '-O2', '-fPIC', '-c', '-emit-llvm', '@INPUT@', '-MD', '-MF',
      '@DEPFILE@', '-o', '@OUTPUT@'])
  objects += custom_target(input: bitcode, output: name + '.o', command: [dagmill, '@INPUT@', '-o', '@OUTPUT@'])
endforeach

executable('hello', objects, link_language: 'c', link_args: '-static')
