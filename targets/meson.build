subdir('mips')
