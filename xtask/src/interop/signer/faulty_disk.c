// Preloaded into the signer: makes its FAULT_AT-th write or sync go wrong, and creates FAULT_FILE when it does.
//   kill       the process dies just before it
//   error      it fails without happening
//   persisted  it happens and then reports failure, and the process dies at the next one
//   full       it and every later write find the disk full, until FAULT_FILE is removed

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long operations;

static int is_mode(const char *mode) { return strcmp(getenv("FAULT_MODE"), mode) == 0; }

static long faulty(long call, int fd, const void *bytes, size_t count, off64_t offset) {
    long past = ++operations - atol(getenv("FAULT_AT"));
    if (past == 0) close(creat(getenv("FAULT_FILE"), 0600));
    if ((past == 0 && is_mode("kill")) || (past == 1 && is_mode("persisted"))) raise(SIGKILL);
    if (past >= 0 && is_mode("full") && access(getenv("FAULT_FILE"), F_OK) == 0) return errno = ENOSPC, -1;
    if (past == 0 && is_mode("error")) return errno = EIO, -1;
    long result = syscall(call, fd, bytes, count, offset);
    if (past == 0 && is_mode("persisted")) return errno = EIO, -1;
    return result;
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t at) { return faulty(SYS_pwrite64, fd, bytes, count, at); }
ssize_t pwrite(int fd, const void *bytes, size_t count, off_t at) { return faulty(SYS_pwrite64, fd, bytes, count, at); }
int fsync(int fd) { return faulty(SYS_fsync, fd, 0, 0, 0); }
int fdatasync(int fd) { return faulty(SYS_fdatasync, fd, 0, 0, 0); }
