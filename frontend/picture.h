/* A program as a picture: one box for each kernel, listing the nodes that were fused into it. */
#ifndef FRONTEND_PICTURE_H
#define FRONTEND_PICTURE_H

#include "passes/plan.h"

struct file_set;

/* The plan for the most capable CPU, in Graphviz's language. */
void picture_print(FILE *out, const program *p);
/* To a .dot file, or through Graphviz's `dot` program to a .svg file. It awaits file_commit. */
bool picture_write(struct file_set *files, const program *p, const char *path);

/* For the inside of an HTML-like label: one line of valid UTF-8, shortened if it is very long. */
const char *picture_text(arena *a, const char *text);

#endif
