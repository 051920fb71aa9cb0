# FILE MODE SIZE: replaces a file with standard input, in one step.
umask 077
draft=$1.$$.draft
# The size check catches a link that dropped halfway, which looks like the end of input.
mkdir -p "${1%/*}" && cat >"$draft" && [ "$(wc -c <"$draft")" -eq "$3" ] &&
    chmod "$2" "$draft" && mv -f "$draft" "$1" && exit
rm -f "$draft"
exit 1
