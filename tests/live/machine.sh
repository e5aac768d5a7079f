#!/bin/sh
# Runs a command on a machine that a test has made up: machine.sh KIND COMMAND...
set -eu
kind=$1
shift
export TEST_PATH="$PATH"
PATH=/usr/sbin:/usr/bin:/sbin:/bin

# Lets any user reach a folder that lies in somebody's private home, in this mount namespace alone.
open_up() {
    closed=$(namei -m "$1" | awk '/^ *d/ { path = path "/" $2; if ($1 !~ /[xt]$/) { print path; exit } }')
    [ -n "$closed" ] || return 0
    old=$(mktemp -d "$OUT/../closed.XXXXXX")
    mount --rbind "$closed" "$old"
    mount -t tmpfs -o mode=755 tmpfs "$closed"
    for folder in $OPEN_FOLDERS; do
        inside=${folder#"$(realpath "$closed")"/}
        if [ "$inside" != "$folder" ]; then
            mkdir -p "$folder"
            mount --rbind "$old/$inside" "$folder"
        fi
    done
    umount --lazy "$old"
}

case $kind in
network)
    # Inside `unshare --net --mount`. Every name leads to this namespace's own loopback device.
    ip link set lo up
    ip address add 192.0.2.1/32 dev lo
    printf '127.0.0.1 localhost rebound.test\n192.0.2.1 model.test allowed.test refused.test\n' >"$OUT/../hosts"
    mount --bind "$OUT/../hosts" /etc/hosts
    PATH=$TEST_PATH exec "$@"
    ;;
root)
    PATH=$TEST_PATH exec "$@"
    ;;
user)
    if ! grep -q 4294967295 /proc/self/uid_map; then
        # An ordinary user started the test, and is root only in name.
        exec unshare --map-user=4242 --map-group=4242 env PATH="$TEST_PATH" "$@"
    fi
    for each in $OPEN_FOLDERS; do open_up "$each"; done
    trap 'chown -hR 0:0 "$OUT/.." ${CODEX_HOME:+"$CODEX_HOME"}' EXIT
    chown -hR 4242:4242 "$OUT/.." ${CODEX_HOME:+"$CODEX_HOME"}
    setpriv --reuid 4242 --regid 4242 --clear-groups env PATH="$TEST_PATH" "$@"
    ;;
no-namespaces)
    # The limit is that of a new user namespace, and the command's own uses it up.
    # shellcheck disable=SC2016
    exec unshare --map-root-user sh -c 'echo 1 >/proc/sys/user/max_user_namespaces &&
        exec unshare --map-user=4242 --map-group=4242 env PATH="$TEST_PATH" "$@"' sh "$@"
    ;;
esac
