clang_plugin = {}

# An instrumented plugin could not be loaded by a plain clang.
is_instrumented = get_option('b_sanitize') != 'none' or get_option('b_coverage')
wanted = get_option('clang_plugin').disable_auto_if(is_instrumented or meson.is_subproject())
llvm_config = find_program('llvm-config-22', 'llvm-config', version: ['>= 22', '< 23'], required: wanted)
if not llvm_config.found()
  subdir_done()
endif
llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
wanted = wanted.require(import('fs').exists(llvm_headers / 'llvm/Plugins/PassPlugin.h'),
  error_message: 'the clang plugin needs LLVM\'s headers (llvm-22-dev)')
if not add_languages('cpp', native: false, required: wanted)
  subdir_done()
endif

# LLVM's headers take seconds to compile, so this file takes none of the library's options, and is rarely rebuilt.
llvm_half = static_library('dagmill-clang-llvm', 'plugin.cpp', include_directories: root_include,
  cpp_args: ['-isystem', llvm_headers, '-fno-exceptions', '-fno-rtti', '-DLLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING'],
  gnu_symbol_visibility: 'inlineshidden', build_by_default: false,
  override_options: ['cpp_std=c++17', 'optimization=1', 'debug=false', 'b_lto=false', 'b_pgo=off', 'b_ndebug=true'])

# Lazy binding lets another version of clang load it, and hear what is wrong.
exports = meson.current_source_dir() / 'exports.map'
clang_plugin_sources = files('compile.c', '../../cli/jobserver.c')
clang_plugin = {
  'sources': clang_plugin_sources + library_object,
  'include_directories': root_include,
  'link_whole': llvm_half,
  'link_with': core,
  'dependencies': library_dependencies,
  'link_language': 'c',
  'link_args': ['-lstdc++', '-Wl,-z,lazy', '-Wl,--version-script=' + exports],
  'link_depends': exports,
}
