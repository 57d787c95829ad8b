library_sources += files('families.c')
subdir('mips')
subdir('amdgpu')
