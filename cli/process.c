#include "cli/process.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/memory.h"

void pc_process_prepare(void) {
    /* A peer that hangs up, or a file at its size limit, is an error to handle and no reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* glibc would hand each request's buffers back to the kernel; faulting them in again doubles the cost of a relay.
     */
    mallopt(M_MMAP_THRESHOLD, 16 * PC_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * PC_MIB);
    /* The usual soft limit on descriptors is for programs that use select. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
