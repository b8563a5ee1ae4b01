#!/bin/sh
# Usage: seal.sh FOLDER ADDRESS. Adds the install script for ADDRESS, and the checksums, to the archives in FOLDER.
set -eu
sed "s|^published=''|published='$2'|" "$(dirname "$0")/install.sh" >"$1/install.sh"
cd "$1"
sha256sum denywins-*.tar.gz install.sh >SHA256SUMS
