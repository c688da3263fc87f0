# Runs a command in a Debian tree: enter.sh TREE EMULATOR FOLDER... -- COMMAND...
# debian.py starts this in new user and mount namespaces, so the system sees none of these mounts.
set -eu
tree=$1 emulator=$2
shift 2
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8

if [ -n "$emulator" ]; then
    # Since Linux 6.7, a user namespace has a binfmt_misc table of its own. The pattern is the ELF header of AArch64.
    mkdir -p "$tree/binfmt"
    mount -t binfmt_misc none "$tree/binfmt"
    magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
    mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    printf %s ":aarch64:M::$magic:$mask:$emulator:F" > "$tree/binfmt/register"
fi

while [ "$1" != -- ]; do
    mkdir -p "$tree$1"
    mount --rbind "$1" "$tree$1"
    shift
done
shift

[ -d "$tree$PWD" ] || cd /
exec unshare --root="$tree" --wd="$PWD" -- "$@"
