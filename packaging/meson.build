# It is installed beside the command, where it looks for it first.
install_data('../integrations/dask/dagmill_cluster.py', rename: 'dagmill-cluster', install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x')
install_man('dagmill.1')
install_data('completion.bash', rename: 'dagmill', install_dir: get_option('datadir') / 'bash-completion/completions')

# For the other binaries that hold the whole library, so that link-time optimization need not compile it again.
library_object = []
if not get_option('library')
  subdir_done()
endif

# Both libraries are made from one object in which only the public symbols are still global, so that the static one
# cannot clash with its host either.
prelink_arguments = ['-r', '-nostdlib', '-fPIC']
if get_option('b_lto')
  prelink_arguments += compiler.get_id() == 'gcc' ? ['-flto=auto', '-flinker-output=nolto-rel'] : ['-flto']
  if compiler.get_id() == 'clang' and compiler.get_linker_id() == 'ld.lld'
    prelink_arguments += ['-fuse-ld=lld'] + (has_fat_objects ? ['-ffat-lto-objects'] : [])
  endif
endif
prelinked = custom_target('prelinked.o', input: core, output: 'prelinked.o',
  command: [compiler.cmd_array(), prelink_arguments, '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'])
public = custom_target('dagmill.o', input: prelinked, output: 'dagmill.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'])
library_object += public

shared = shared_library('dagmill', public, link_language: 'c', dependencies: library_dependencies,
  version: meson.project_version(), install: true)
static = static_library('dagmill', public, link_language: 'c', dependencies: library_dependencies, install: true)
product += [shared, static]
install_headers('../include/dagmill.h')
import('pkgconfig').generate(shared, libraries_private: library_dependencies,
  description: 'Compiles LLVM IR to ELF objects')
meson.override_dependency('dagmill',
  declare_dependency(link_with: shared, include_directories: include_directories('../include')))
