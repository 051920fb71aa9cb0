# CALL SIZE: puts standard input in place as a call's answer. Prints "left" if its caller has gone.
umask 077
if [ -e "$1.left" ]; then
    printf left
    exit
fi
# The size check catches a link that dropped halfway, which looks like the end of input.
cat >"$1.reply" && [ "$(wc -c <"$1.reply")" -eq "$2" ] && mv "$1.reply" "$1.answer" && rm "$1.taken"
