subdir('lower')
