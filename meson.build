project('dagmill', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized', 'b_ndebug=if-release'],
)

add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-Wshadow', '-Wvla', '-Wmissing-prototypes', language: 'c')
add_project_link_arguments('-Wl,--build-id', language: 'c')
compiler = meson.get_compiler('c')
has_fat_objects = get_option('b_lto') and get_option('tests') and compiler.has_argument('-ffat-lto-objects')
if has_fat_objects
  add_project_arguments('-ffat-lto-objects', language: 'c')
  add_project_link_arguments('-ffat-lto-objects', language: 'c')
endif
# Our loops are short and our copies small. gcc's vector and string instructions stall on fields that were just
# written, and each copy of a branch must be learned anew; together they cost about a twelfth of the time.
# The checked builds go without, as clang-tidy reads their commands.
if compiler.get_id() == 'gcc' and get_option('b_sanitize') == 'none'
  add_project_arguments(compiler.get_supported_arguments('-fno-tree-vectorize', '-mstringop-strategy=libcall',
    '-fno-unroll-loops', '-fno-peel-loops', '-fno-split-loops', '-fno-unswitch-loops', '-fno-tracer'), language: 'c')
endif
if get_option('b_pgo') == 'use'
  # gcc would optimize for size what the training never ran, and clang would warn of each other program's `main`.
  add_project_arguments(compiler.get_id() == 'gcc' ? ['-fprofile-partial-training', '-Wno-missing-profile'] :
    ['-Wno-backend-plugin'], language: 'c')
endif
root_include = include_directories('.', 'include')

# Each folder adds its own sources, lowest layer first.
library_sources = []
library_dependencies = [dependency('libxxhash').partial_dependency(compile_args: true)]
foreach folder : ['base', 'perf', 'sched', 'ir', 'io', 'object', 'dag', 'rules', 'legalize', 'combine', 'machine',
    'isel', 'targets', 'driver']
  subdir(folder)
endforeach

# Whatever links the core names its libraries too, as only it knows whether they must be static.
library_headers = []
foreach library : library_dependencies
  library_headers += library.partial_dependency(compile_args: true)
endforeach
core = static_library('dagmill-core', library_sources, include_directories: root_include,
  dependencies: library_headers, gnu_symbol_visibility: 'hidden')
# For the test programs, which skip link-time optimization: it would compile the whole library again for each.
without_lto = has_fat_objects ? ['-fno-lto', '-fno-fat-lto-objects'] : []
core_dependency = declare_dependency(link_with: core, include_directories: root_include,
  dependencies: library_dependencies, compile_args: without_lto, link_args: without_lto)

subdir('cli')
dagmill = executable('dagmill', command_sources, 'cli/main.c', c_args: command_arguments,
  include_directories: root_include, objects: core.extract_all_objects(recursive: true),
  link_args: command_link_arguments,
  dependencies: command_dependencies, pie: not is_static, install: true)
meson.override_find_program('dagmill', dagmill)
product = [dagmill]
subdir('packaging')

# What users name is defined here, so that it lies beside the command.
subdir('integrations/linker')
product += executable('dagmill-ld', linker_sources, library_object, include_directories: root_include,
  objects: dagmill.extract_objects(command_sources), link_with: core, link_args: command_link_arguments,
  dependencies: command_dependencies, pie: not is_static, install: true)
subdir('integrations/clang')
if clang_plugin != {}
  product += shared_module('dagmill-clang', name_prefix: '', install: true, install_dir: 'lib/dagmill',
    kwargs: clang_plugin)
endif
subdir('integrations/python')
# As single files, since a folder could not be named like the command.
foreach package, source : python_packages
  product += import('fs').copyfile(source, package + '.py')
endforeach
if python_packages != {}
  product += custom_target(input: shared, output: 'libdagmill.so.0', command: ['ln', '-sf', '@INPUT@', '@OUTPUT@'],
    build_by_default: true)
endif
alias_target('product', product)

if get_option('tests') and not meson.is_subproject()
  subdir('tests')
endif
