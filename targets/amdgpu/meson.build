amdgpu_ops = files('ops.def')
library_sources += files('debug.c', 'options.c', 'subtarget.c', 'target.c')

# Only assembly text needs their code, so the library carries it rather than ask every user for two more packages.
library_dependencies += [dependency('msgpack-c', 'msgpack', static: true), dependency('yaml-0.1', static: true),
  declare_dependency(link_args: '-Wl,--exclude-libs,libmsgpackc.a:libmsgpack-c.a:libyaml.a')]

foreach folder : ['machine', 'pipeline', 'object', 'legal', 'lower', 'flow', 'select']
  subdir(folder)
endforeach
