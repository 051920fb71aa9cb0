# Usage: grep.sh FOLDER PATTERN REGEX. Prints PATH:MATCH for each match in the files of PATTERN.
cd "$1" 2>/dev/null || exit 0
# Through xargs, as there may be more files than one command can name.
# shellcheck disable=SC2086
printf '%s\0' $2 | LC_ALL=C xargs -0 grep -aHosE -e "$3" --
exit 0
