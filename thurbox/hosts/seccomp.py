"""A filter of system calls for a Docker container in which a program makes a sandbox of its own.

Docker's own filter refuses namespaces and mounts, and Docker has no way to add to it. This one
allows those, as podman's does. It refuses the rest of what Docker refuses, and the parts of the
kernel that a user namespace would open up.
"""

import json

_ENOSYS, _EAFNOSUPPORT = 38, 97  # Linux's numbers. On these, programs fall back on older calls.
_CALLS = """
    acct reboot swapon swapoff syslog vhangup iopl ioperm vm86 vm86old
    clock_settime settimeofday sethostname setdomainname
    init_module finit_module delete_module kexec_load kexec_file_load
    add_key request_key keyctl bpf perf_event_open userfaultfd fanotify_init
    io_uring_setup io_uring_enter io_uring_register
    fsopen fsconfig fsmount fspick move_mount open_tree open_tree_attr mount_setattr
    open_by_handle_at quotactl quotactl_fd setns kcmp pidfd_getfd process_madvise
    mbind get_mempolicy set_mempolicy set_mempolicy_home_node migrate_pages move_pages
    lookup_dcookie nfsservctl sysfs _sysctl uselib ustat
"""
_NETLINK, _NETLINK_XFRM, _NETLINK_NETFILTER = 16, 6, 12
_PLAIN_FAMILIES = (1, 2, 10, _NETLINK)  # Unix, IPv4 and IPv6
_FAMILY_COUNT = 64


def profile() -> bytes:
    """The profile, as `--security-opt seccomp=FILE` takes it."""
    sockets = [
        *({0: family} for family in range(_FAMILY_COUNT) if family not in _PLAIN_FAMILIES),
        *({0: _NETLINK, 2: protocol} for protocol in (_NETLINK_XFRM, _NETLINK_NETFILTER)),
    ]
    rules = [
        _refusal(_CALLS.split(), _ENOSYS, {}),
        *(_refusal(["socket"], _EAFNOSUPPORT, arguments) for arguments in sockets),
    ]
    return json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}).encode()


def _refusal(calls: list[str], error: int, arguments: dict[int, int]) -> dict[str, object]:
    # The kernel reads only the low half of these arguments, so the filter must not read more.
    tests = [
        {"index": index, "op": "SCMP_CMP_MASKED_EQ", "value": 0xFFFFFFFF, "valueTwo": value}
        for index, value in arguments.items()
    ]
    return {"names": calls, "action": "SCMP_ACT_ERRNO", "errnoRet": error, "args": tests}
