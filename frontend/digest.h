/* Digests of 128 bits, which stand for contents in look-ups. They are not cryptographic. */
#ifndef FRONTEND_DIGEST_H
#define FRONTEND_DIGEST_H

#include "frontend/model.h"

/* A zeroed digest is that of nothing. */
typedef struct digest {
    uint64_t words[2];
} digest;

/* Each item's length counts too, so no two lists of items run together alike. */
void digest_bytes(digest *d, const void *data, size_t size);
void digest_number(digest *d, int64_t number);
void digest_text(digest *d, const char *text); /* may be NULL */
void digest_tensor(digest *d, const ir_tensor *t);
bool digest_equal(digest a, digest b);

/* Of all that decides its code, but not of where it came from. Only the first call reads it. */
digest digest_of_model(const struct tg_model *m);

#endif
