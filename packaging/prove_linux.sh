#!/usr/bin/env bash
# Prove the Linux bundle: sudo packaging/prove_linux.sh dist/nodeloom [FOLDER FOR THE RESULTS]
#
# It runs as the user nobody, read-only, in a root that has the system's /usr and /etc but no Python,
# no checkout and no network. It needs xvfb, xauth, xdotool, unzip and desktop-file-utils.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
BUNDLE="/opt/My apps/nodeloom"

step() { printf '\n==> %s\n' "$*"; }
until_true() {
    for _ in $(seq 600); do "$@" &>/dev/null && return; sleep 1; done
    echo "This never held: $*" >&2
    return 1
}

isolate() {
    local bundle=$1 home=$2 root=$3
    mount -t tmpfs -o mode=755 none "$root"
    cd "$root"
    mkdir -p usr etc dev proc sys tmp/.X11-unix home/user var/lib/xkb proof ".$BUNDLE"
    chmod -R 1777 tmp
    cp -P /bin /sbin /lib* .
    cp "$here/prove_linux.sh" "$here/try_bundle.sh" proof
    for folder in usr etc; do mount -o bind,ro "/$folder" $folder; done
    for folder in dev sys; do mount --rbind "/$folder" $folder; done
    mount -t proc none proc
    mount -o bind,ro "$bundle" ".$BUNDLE"
    mount --bind "$home" home/user
    shopt -s nullglob
    for folder in usr/local usr/lib/python*; do mount -t tmpfs -o ro none "$folder"; done
    for file in usr/bin/python* usr/lib/*/libpython*; do
        if [ -f "$file" ] && [ ! -L "$file" ]; then mount --bind /dev/null "$file"; fi
    done
    exec env -i HOME=/home/user PATH=/home/user/.local/bin:/usr/bin LANG=C.UTF-8 \
        /usr/sbin/chroot --userspec=65534:65534 . bash /proof/prove_linux.sh --inside
}

inside() {
    cd "$(mktemp -d ~/run.XXX)"
    step "User $(id -un), without Python, and with the bundle read-only"
    if python3 --version 2>/dev/null || touch "$BUNDLE/x" 2>/dev/null; then exit 1; fi

    step "Install for this user"
    "$BUNDLE/install.sh"
    desktop-file-validate ~/.local/share/applications/nodeloom.desktop
    grep 'application/x-nodeloom:\*.nodeloom' ~/.local/share/mime/globs2
    grep application/x-nodeloom ~/.local/share/applications/mimeinfo.cache
    test -s "$BUNDLE/licences/LGPL-3.0.txt"

    bash /proof/try_bundle.sh nodeloom
    xvfb-run -s "-screen 0 1440x900x24 -fbdir $PWD" bash /proof/prove_linux.sh --window

    step "Remove it again"
    "$BUNDLE/install.sh" --remove
    test ! -e ~/.local/bin/nodeloom
    if cat ~/.local/state/nodeloom/log/* 2>/dev/null | grep ERROR; then exit 1; fi
    step "The bundle works"
}

# Press a shortcut, and type a name into the file dialog that it opens.
write_with() {
    xdotool windowfocus --sync "$window" key "$1"
    local dialog
    dialog=$(timeout 20 xdotool search --sync --onlyvisible --name "$2") || return 1
    xdotool windowfocus --sync "$dialog" key ctrl+a type "$PWD/$3"
    xdotool key Return
    until_true test -s "$3"
}

window() {
    step "The window: open, train, UMAP, export, save, quit"
    nodeloom edges.csv &
    window=$(timeout 120 xdotool search --sync --onlyvisible --name "edges.* Nodeloom")
    xdotool windowfocus --sync "$window" key ctrl+r
    # The title marks unsaved work once there is a run.
    until_true xdotool search --name "^•"
    until_true write_with ctrl+e "^Export" window.csv
    test "$(wc -l <window.csv)" -eq 301
    until_true write_with ctrl+s "^Save project" window.nodeloom
    # The map is PCA until the helper process has loaded UMAP. Saving again takes the latest.
    has_umap() {
        xdotool windowfocus --sync "$window" key ctrl+s
        unzip -p window.nodeloom project.json | grep '"UMAP"'
    }
    until_true has_umap
    cp Xvfb_screen0 ~/window.xwd
    xdotool windowfocus --sync "$window" key ctrl+q
    timeout 60 tail --pid $! -f /dev/null
    wait $!
}

case ${1:?Name the folder of the bundle.} in
--isolate) isolate "${@:2}" ;;
--inside) inside ;;
--window) window ;;
*)
    home=$(readlink -f "${2:-$(mktemp -d)}")
    install -d -o 65534 "$home"
    echo "The user's home is $home"
    root=$(mktemp -d)
    trap 'rmdir "$root"' EXIT
    unshare --mount --net --pid --kill-child bash "$0" --isolate "$(readlink -f "$1")" "$home" "$root"
    ;;
esac
