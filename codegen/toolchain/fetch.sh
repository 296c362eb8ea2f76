#!/bin/sh
# usage: fetch.sh FOLDER ARCHITECTURE COMPILER COMPILER_PACKAGE PACKAGE...
#
# For `sio target add`. Unpacks another architecture's packages, and all that they depend on, into FOLDER/root. Unless
# COMPILER is installed, its package goes into FOLDER/tools, with a wrapper in FOLDER/bin. apt runs on lists and a cache
# of its own, and without the system's hooks, so this needs no root and changes nothing else.
set -eu
folder=$1 architecture=$2 compiler=$3 compiler_package=$4
shift 4
work=$folder/apt

# Ubuntu keeps the packages for ARM on a server of their own.
copy_sources() {
    main='' parts='' script=''
    eval "$(apt-config shell main Dir::Etc::sourcelist/f parts Dir::Etc::sourceparts/d)"
    case $1 in arm*) script='s,//([a-z0-9.-]*archive|security)\.ubuntu\.com/ubuntu/?,//ports.ubuntu.com/ubuntu-ports/,' ;; esac
    for file in "$main" "$parts"*.list "$parts"*.sources; do
        [ ! -r "$file" ] || sed -E "$script" "$file" >"$work/sources/${file##*/}"
    done
}

# usage: unpack FOLDER ARCHITECTURE STATUS PACKAGE... STATUS lists the packages that count as installed.
unpack() {
    into=$1
    rm -rf "$work"
    mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/sources" "$into"
    cat "$3" >"$work/status"
    copy_sources "$2"
    printf '#clear %s;\n' APT::Update::Pre-Invoke APT::Update::Post-Invoke APT::Update::Post-Invoke-Success \
        APT::Architectures Acquire::IndexTargets::deb::DEP-11 Acquire::IndexTargets::deb::CNF >"$work/settings"
    printf 'APT::Architecture "%s"; APT::Architectures { "%s"; };\n' "$2" "$2" >>"$work/settings"
    shift 3
    # A source that has nothing for this architecture is no reason to stop.
    apt_get update >"$work/log" 2>&1 || true
    apt_get install --yes --download-only --no-install-recommends "$@" || { cat "$work/log" >&2 && exit 1; }
    for package in "$work"/archives/*.deb; do
        dpkg-deb --extract "$package" "$into"
    done
    find "$into" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$into$(readlink "$link")" "$link"
    done
    rm -rf "$work" "$into/usr/share/doc" "$into/usr/share/man" "$into/usr/share/locale"
}

apt_get() {
    apt-get -qq -c "$work/settings" -o Dir::State="$work" -o Dir::State::status="$work/status" -o Dir::Cache="$work" \
        -o Dir::Log="$work" -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts="$work/sources" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}

unpack "$folder/root" "$architecture" /dev/null "$@"
# Where /usr is merged, no package has this link, and yet programs name their loader through it.
[ -e "$folder/root/lib" ] || ln -s usr/lib "$folder/root/lib"

command -v "$compiler" >/dev/null && exit
echo "fetching $compiler too, since it is not installed" >&2
unpack "$folder/tools" "$(dpkg --print-architecture)" /var/lib/dpkg/status "$compiler_package"
mkdir -p "$folder/bin"
cat >"$folder/bin/$compiler" <<END
#!/bin/sh
tools=\${0%/*}/../tools
for libraries in "\$tools"/usr/lib/*-linux-gnu*; do
    export LD_LIBRARY_PATH="\$libraries\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
done
exec "\$tools/usr/bin/$compiler" "\$@"
END
chmod +x "$folder/bin/$compiler"
