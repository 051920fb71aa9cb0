# Usage: paths_like.sh FOLDER, with words on stdin, one a line. Prints the paths that hold one.
cd "$1" || exit 0
words=$(cat)
find -L . -name .git -prune -o -name node_modules -prune -o -print 2>/dev/null |
    grep -iF -e "$words"
exit 0
