/* A keyed 128-bit hash for telling whether a page has changed.
 *
 * It is NH, from Black, Halevi, Krawczyk, Krovetz and Rogaway's UMAC, with 64-bit words. The key is
 * random and stays in the process. So whatever a writer puts in a page, the chance that it has the
 * digest of the page before is at most one in 2^64. */
#ifndef GPUSORT_SOURCE_DIGEST_H
#define GPUSORT_SOURCE_DIGEST_H

#include "ext/cache/page_map.h"
#include "kernels/common/status.h"

enum { DIGEST_LONGEST = 65536 };

/* Makes the key, if nothing has yet. */
bool digest_prepare(struct status *status);

/* Compare only the digests of equal lengths, or of bytes that begin with their length. */
struct digest digest_of(const uint8_t *bytes, size_t length);

#endif
