# FILE: the agent of `doctor --deep`, which adds each prompt to a file.
thurbox-cli session signal --state idle || exit
while IFS= read -r prompt; do
    thurbox-cli session signal --state working || exit
    printf '%s\n' "$prompt" >>"$1"
    thurbox-cli session signal --state 'done' || exit
done
