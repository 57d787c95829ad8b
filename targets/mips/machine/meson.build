library_sources += files('asm_macros.c', 'assembler.c', 'atomics.c', 'delay.c', 'directives.c', 'emit.c', 'expand.c', 'frame.c', 'hazards.c',
  'instructions.c', 'interrupt.c', 'jumps.c', 'moves.c', 'object.c', 'parse.c', 'print.c', 'registers.c', 'row_order.c', 'stalls.c', 'stream.c',
  'templates.c', 'writer.c')
