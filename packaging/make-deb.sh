#!/bin/sh
# make-deb.sh BUILD OUTPUT: packs a build that was configured with --prefix=/usr, as ./dev's is, into a Debian package.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

meson install -C "$1" --quiet --no-rebuild --strip --destdir "$root"
install -D -m 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/dagmill/copyright"
# The commands are linked statically, so the notices of their libraries go with them.
for package in libc6-dev libck-dev libjansson-dev libjemalloc-dev libmsgpack-dev liburing-dev libxxhash-dev \
  libyaml-dev libzstd-dev zlib1g-dev; do
  notice=/usr/share/doc/$package/copyright
  [ ! -f $notice ] || install -D -m 644 $notice "$root/usr/share/doc/dagmill/notices/$package"
done
gzip -9n "$root"/usr/share/man/man1/*
mkdir "$root/DEBIAN" "$work/debian"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/dagmill root/usr/bin/dagmill-ld root/usr/lib/*/*dagmill*.so 2>/dev/null)
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<EOF
Package: dagmill
Version: $("$root/usr/bin/dagmill" --version | cut -d ' ' -f 2)
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-dagmill} <${DEBEMAIL:-root@localhost}>
Section: devel
Priority: optional
Depends: ${depends#*=}
Suggests: python3-distributed, lld-22, clang-22
Description: fast parallel code generator for LLVM IR
 Compiles LLVM bitcode and text to ELF objects for MIPS and AMDGPU, in place
 of llc. Includes a plugin for clang 22, the library and its header, and the
 Python packages dagmill and dagmill_triton.
EOF
dpkg-deb --root-owner-group -Zgzip --build "$root" "$2"
