# An ordinary autotools project: the flag comes from outside.
#   export CC="clang-22 --target=mipsel-linux-gnu" LDFLAGS=-static
#   export CFLAGS="-O2 -fpass-plugin=/usr/lib/dagmill/dagmill-clang.so"
#   autoreconf -i && ./configure --host=mipsel-linux-gnu && make
AC_INIT([hello], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
AC_CHECK_SIZEOF([long])
AC_C_BIGENDIAN
AC_CHECK_FUNCS([printf no_such_function])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
