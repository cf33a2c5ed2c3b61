/* The stages only leave a note. A thread of the display's own paints it, and so the line keeps
 * moving while LLVM, which reports nothing, has the compiling thread. */
#include "frontend/cli/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
    SECOND = 1000000000, /* in nanoseconds, as the next two are */
    PATIENCE = SECOND,   /* a shorter wait needs no explaining */
    FRAME = SECOND / 10, /* the last digit of the time shown */
    BAR_WIDTH = 20,
    MAX_WIDTH = 80,
};

typedef struct display {
    pthread_t painter;
    int64_t started;
    pthread_mutex_t lock; /* over the rest, and the line itself */
    pthread_cond_t woken;
    const char *stage;
    int done, total;
    bool painted, closing;
} display;

static int64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (int64_t)t.tv_sec * SECOND + t.tv_nsec;
}

/* A line that wrapped could not be erased. */
static int usable_width(void)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return (size.ws_col ? size.ws_col : MAX_WIDTH) - 1;
}

/* Then the line belongs to the shell's prompt. */
static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void paint(display *d, int64_t elapsed)
{
    char line[MAX_WIDTH], bar[BAR_WIDTH + 1] = {0};
    int length = snprintf(line, sizeof line, "tgcc %c %.1f s  %s", "|/-\\"[elapsed / FRAME % 4],
                          (double)elapsed / SECOND, d->stage);
    if (d->total > 0 && length < MAX_WIDTH) {
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = (int64_t)(i + 1) * d->total <= (int64_t)d->done * BAR_WIDTH ? '#' : '.';
        snprintf(line + length, sizeof line - (size_t)length, " [%s] %d/%d", bar, d->done,
                 d->total);
    }
    fprintf(stderr, ERASE_LINE "%.*s", usable_width(), line);
    d->painted = true;
}

/* In a pause it sleeps without a timer, and so takes nothing from `tgcc bench`. */
static void *keep_painting(void *user)
{
    display *d = user;
    pthread_mutex_lock(&d->lock);
    while (!d->closing) {
        if (!d->stage) {
            pthread_cond_wait(&d->woken, &d->lock);
            continue;
        }
        int64_t time = now(), next = time + FRAME;
        if (time - d->started >= PATIENCE && !in_background())
            paint(d, time - d->started);
        pthread_cond_timedwait(&d->woken, &d->lock,
                               &(struct timespec){next / SECOND, next % SECOND});
    }
    pthread_mutex_unlock(&d->lock);
    return NULL;
}

static void note(void *user, const char *stage, int done, int total)
{
    display *d = user;
    pthread_mutex_lock(&d->lock);
    if (stage && !d->stage)
        pthread_cond_signal(&d->woken);
    if (!stage && d->painted) {
        fputs(ERASE_LINE, stderr);
        d->painted = false;
    }
    d->stage = stage;
    d->done = done;
    d->total = total;
    pthread_mutex_unlock(&d->lock);
}

static void close_display(void *user)
{
    display *d = user;
    note(d, NULL, 0, 0);
    pthread_mutex_lock(&d->lock);
    d->closing = true;
    pthread_cond_signal(&d->woken);
    pthread_mutex_unlock(&d->lock);
    pthread_join(d->painter, NULL);
}

/* It takes no signal, so that the compiling thread can hold them off or handle them. */
static bool start_painter(display *d)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool started = pthread_create(&d->painter, NULL, keep_painting, d) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void progress_show(ir_context *cx)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    display *d = NEW(&cx->arena, display);
    d->started = now();
    pthread_mutex_init(&d->lock, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&d->woken, &steady);
    pthread_condattr_destroy(&steady);
    if (!start_painter(d))
        return;
    arena_defer(&cx->arena, close_display, d);
    cx->watch = note;
    cx->watch_user = d;
}
