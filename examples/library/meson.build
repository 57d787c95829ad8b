# Uses the installed library, or else subprojects/dagmill.wrap.
project('to_assembly', 'c')

executable('to_assembly', 'to_assembly.c', dependencies: dependency('dagmill', fallback: 'dagmill'))
