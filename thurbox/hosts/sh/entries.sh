# LIMIT FOLDER...: prints each entry as "d" or "-", then "l" or "-", then its path and a NUL.
left=$1
shift
for folder; do
    folder=${folder%/}
    for path in "$folder"/* "$folder"/.[!.]* "$folder"/..?*; do
        if [ -L "$path" ]; then link=l; elif [ -e "$path" ]; then link=-; else continue; fi
        if [ -d "$path" ]; then dir=d; else dir=-; fi
        printf '%s\0' "$dir$link$path"
        [ $((left -= 1)) -ne 0 ] || exit 0
    done
done
