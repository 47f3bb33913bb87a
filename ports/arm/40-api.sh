# shellcheck shell=sh disable=SC2154
# The API's tests, with the stored binary of version 1, through Debian's loader. Then the kernels' test files.

# qemu 7.2 aborts when a forked child starts a thread, ignores RLIMIT_AS, and lets every madvise succeed.
set -- --skip forks:: --skip two_processes_take_turns --skip running_out_of_address_space \
    --skip host_memory_whose_end_is_unmapped --skip read_only_and_unmapped_pages
if [ -n "$short" ]; then
    test_arm api "$@" --skip stress:: --skip live_programs_share --skip spinning::
    exit
fi
test_arm api "$@"
test_arm kernels
test_arm front binary::
