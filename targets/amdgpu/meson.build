amdgpu_ops = files('ops.def')
library_sources += files('options.c', 'subtarget.c', 'target.c')

# Its packer is all in headers.
library_dependencies += dependency('msgpack-c', 'msgpack').partial_dependency(compile_args: true)

foreach folder : ['machine', 'pipeline', 'object', 'legal', 'lower', 'flow', 'select']
  subdir(folder)
endforeach
