python_packages = {}
if not get_option('library') or meson.is_subproject()
  subdir_done()
endif

python = import('python').find_installation(required: false)
foreach package : ['dagmill', 'dagmill_triton']
  python_packages += {package: files(package / '__init__.py')}
  if python.found()
    python.install_sources(package / '__init__.py', package / 'py.typed', subdir: package, pure: true)
  endif
endforeach
