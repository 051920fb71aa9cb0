# PATH...: prints a line for each, which is "dir", "file" or empty.
for path; do
    if [ -d "$path" ]; then echo dir; elif [ -e "$path" ]; then echo file; else echo; fi
done
