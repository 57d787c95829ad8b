executable('samples', 'samples.c', dependencies: core_dependency, build_by_default: false)
