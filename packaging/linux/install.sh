#!/bin/sh
# Give this user the `nodeloom` command, a menu entry and the .nodeloom file type.
# The bundle stays where it is. `install.sh --remove` takes them away again.
set -eu
bundle=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
command=$HOME/.local/bin/nodeloom
entry=$data/applications/nodeloom.desktop
icon=$data/icons/hicolor/256x256/apps/nodeloom.png
type=$data/mime/packages/nodeloom.xml

case ${1:-} in
"")
    install -D -m 644 "$bundle/desktop/nodeloom.png" "$icon"
    install -D -m 644 "$bundle/desktop/nodeloom.xml" "$type"
    mkdir -p "$data/applications" "$HOME/.local/bin"
    # A desktop entry escapes a quoted argument, and then the whole value.
    program=$(printf %s "$bundle/nodeloom" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    {
        grep -v '^Exec=' "$bundle/desktop/nodeloom.desktop"
        printf 'Exec="%s" %%F\n' "$program"
    } >"$entry"
    if [ -f "$command" ] && [ ! -L "$command" ]; then
        echo "$command is another installation's, and stays as it is."
    else
        ln -sf "$bundle/nodeloom" "$command"
    fi
    echo "Nodeloom is in the menu, and opens .nodeloom files."
    ;;
--remove)
    rm -f "$entry" "$icon" "$type"
    if [ "$(readlink "$command")" = "$bundle/nodeloom" ]; then rm "$command"; fi
    echo "Nodeloom is out of the menu. You may now delete $bundle."
    ;;
*)
    echo "usage: $0 [--remove]" >&2
    exit 2
    ;;
esac
# A desktop that lacks these tools keeps no such lists.
update-mime-database "$data/mime" 2>/dev/null || true
update-desktop-database "$data/applications" 2>/dev/null || true
