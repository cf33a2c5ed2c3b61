/* Runs a command, then prints its CPU seconds, its seconds and its peak resident bytes. Linux
 * charges a child with its parent's peak, so the parent has to be this small.
 * Usage: measure COMMAND... */
#define _DEFAULT_SOURCE
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "bench/c/clock.h"

extern char **environ;

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: COMMAND...");
    double start = now();
    pid_t child;
    int status;
    struct rusage usage;
    if (posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ))
        errx(1, "cannot run %s", argv[1]);
    if (wait4(child, &status, 0, &usage) < 0 || status != 0)
        errx(1, "%s failed", argv[1]);
    double busy = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    printf("%.6e %.6e %ld\n", busy, now() - start, usage.ru_maxrss * 1024);
    return 0;
}
