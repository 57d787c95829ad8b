subdir('machine')
