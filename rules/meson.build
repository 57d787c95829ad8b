rule_reader_sources = files('compiler/check.c', 'compiler/operations.c', 'compiler/parse.c', 'compiler/text.c')
rulec = executable('rulec',
  rule_reader_sources, 'compiler/actions.c', 'compiler/main.c', 'compiler/rows.c', 'compiler/tree.c',
  '../base/arena.c', '../base/array.c', '../base/buffer.c', '../base/page_pool.c', '../base/details.c', '../base/failure.c',
  include_directories: root_include, c_args: '-D_GNU_SOURCE', native: true,
  override_options: ['b_pgo=off', 'b_lto=false'])

# Compiles FOLDER/NAME.rules, for C to include as "FOLDER/NAME.rules.inc". A target adds its own ops.def:
#   custom_target(input: ['NAME.rules', generic_ops, 'ops.def'], output: 'NAME.rules.inc', command: compile_rules)
generic_ops = files('../dag/ops.def')
compile_rules = [rulec, meson.project_source_root(), '@OUTPUT@', '@INPUT@']
