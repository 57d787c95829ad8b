library_sources += files(
  'batch.c',
  'engine.c',
  'flags.c',
  'function.c',
  'messages.c',
  'module.c',
  'plan.c',
  'run.c',
  'shard.c',
  'targets.c',
  'write.c',
)
