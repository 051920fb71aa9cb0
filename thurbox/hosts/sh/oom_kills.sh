# Prints the container's memory limit, if anything in it has been killed for memory.
cd /sys/fs/cgroup || exit
if grep -qs '^oom_kill [1-9]' memory.events; then
    cat memory.max
elif grep -qs '^oom_kill [1-9]' memory/memory.oom_control; then
    cat memory/memory.limit_in_bytes
fi
