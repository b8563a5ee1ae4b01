#!/bin/sh
# Usage: seal.sh FOLDER ADDRESS. Adds the install scripts for ADDRESS, and the checksums, to the packages in FOLDER.
set -eu
sed "s|^published=''|published='$2'|" "$(dirname "$0")/install.sh" >"$1/install.sh"
sed "s|published = ''|published = '$2'|" "$(dirname "$0")/install.ps1" >"$1/install.ps1"
cd "$1"
sha256sum denywins-* install.sh install.ps1 >SHA256SUMS
