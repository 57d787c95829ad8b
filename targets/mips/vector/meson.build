library_sources += files('constants.c', 'dsp.c', 'intrinsics.c', 'lanes.c', 'msa.c', 'packed_lanes.c')
foreach name : ['dsp', 'msa']
  library_sources += custom_target(input: [name + '.rules', generic_ops, mips_ops], output: name + '.rules.inc',
    command: compile_rules)
endforeach
