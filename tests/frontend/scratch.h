/* A context and an empty working folder for each test of files. */
#ifndef TESTS_FRONTEND_SCRATCH_H
#define TESTS_FRONTEND_SCRATCH_H

#include "frontend/file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The test's state is a file_set. */
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Replaces the file with a new one, so that earlier mappings of it stay whole. */
void scratch_write(const char *path, span bytes);
/* Single quotes stand for double ones, and a backquote for a single one. */
void scratch_write_json(file_set *files, const char *path, const char *text);
/* Checks that the first error holds `words`, and forgets the errors. */
void expect_error(file_set *files, const char *words);
void expect_words(const char *text, const char *words);

#endif
