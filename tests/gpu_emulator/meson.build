# It shares no code with the compiler, so that it cannot share a mistake.
emulator = executable('emulator',
  'access.c', 'address.c', 'atomics.c', 'check.c', 'chips.c', 'code_object.c', 'constraints.c', 'control.c',
  'conversions.c', 'cross_lane.c', 'decode.c', 'errata.c', 'float_ops.c', 'floats.c', 'formats.c', 'forwarding.c',
  'grid.c', 'hazards.c', 'images.c', 'integer_ops.c', 'launch.c', 'listing.c', 'main.c', 'matrix.c', 'races.c',
  'scalar_ops.c', 'spaces.c', 'support.c', 'synchronize.c', 'texels.c', 'trace.c', 'vector.c', 'waits.c', 'wave.c',
  c_args: ['-frounding-math', '-fno-sanitize=all'],
  dependencies: [dependency('jansson'), dependency('msgpack-c', 'msgpack'), meson.get_compiler('c').find_library('m')],
  override_options: ['optimization=2'],
)

# Meson builds a target only in its own folder, and the emulator's place is one above.
custom_target('gpu-emulator',
  input: emulator,
  output: 'gpu-emulator.stamp',
  command: ['sh', '-c', 'ln -f "$1" "$2" && touch "$3"', 'link', '@INPUT@', meson.project_build_root() / 'tests/gpu-emulator', '@OUTPUT@'],
  build_by_default: true,
)
