executable('list-rows', 'list_rows.c', dependencies: core_dependency, build_by_default: false)
