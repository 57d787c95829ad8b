linker_sources = files('distributor.c', 'main.c', 'options.c', 'stand_ins.c', 'thin.c', 'tools.c')
