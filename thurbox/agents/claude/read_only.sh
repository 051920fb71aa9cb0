# Claude Code runs this before each tool of a read-only session, with the call as JSON on stdin.
# Exit code 2 refuses the call. The patterns are set in lines that read_only.py puts above these.
# shellcheck disable=SC2154
export LC_ALL=C
PATH=${THURBOX_PATH:-$PATH}
call=$(cat)

holds() { printf %s "$1" | grep -qE -e "$2"; }
refuse() {
    echo "This session is read-only. $1" >&2
    exit 2
}

# The first, since a tool's input may have a key of that name too.
tool=$(printf %s "$call" | grep -oE '"tool_name":"[^"]*"' | head -n 1 | cut -d '"' -f 4)
case $tool in
    Bash | Monitor)
        holds "$call" "$mail_command" && exit
        unquoted=$(printf %s "$call" | tr -d "'\"\\\\")
        holds "$call" "$reading_command" && ! holds "$unquoted" "$writing_option" && exit
        refuse "It may run cat, ls, find, grep, git diff, log, show, grep and the like, \
thurbox-cli message, and thurbox-cli's verbs that only read, with plain or quoted arguments \
and no redirection."
        ;;
    Agent | Task)
        holds "$call" '"isolation":"' && refuse "Start the subagent without isolation."
        ;;
esac
holds "$tool" "$allowed_tool" || refuse "It cannot use $tool."
