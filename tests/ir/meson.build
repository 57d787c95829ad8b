executable('ir-dump', 'dump.c', 'print.c', dependencies: core_dependency)
