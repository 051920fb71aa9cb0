# thurbox_run MARK INPUT PROGRAM [ARGUMENT...], where INPUT is a format for printf.
#
# Its answer is: mark, output, mark, errors and exit code, mark, mark. The first mark says that the
# link is alive. The program gets pipes of its own, so that nothing it leaves running can write
# into a later answer.
thurbox_run() {
    mark=$1 input=$2
    shift 2
    printf %s "$mark"
    {
        # shellcheck disable=SC2059
        errors=$(printf "$input" 2>/dev/null | (exec "$@") 2>&1 >&3 3>&-; printf ' %d' $?)
        printf %s "$mark$errors$mark"
    } 3>&1 | cat
    printf %s "$mark"
}
