/* What the linked programs share. Valid C99 and C++. */
#ifndef TESTS_LINK_EXPECT_H
#define TESTS_LINK_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(fact)                                                                               \
    ((fact) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #fact), exit(1)))

#endif
