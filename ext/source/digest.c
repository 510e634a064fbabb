#include "ext/source/digest.h"

#include <errno.h>
#include <pthread.h>
#include <sys/random.h>

static uint64_t key[DIGEST_LONGEST / sizeof(uint64_t)];
static int key_error;

static void make_key(void) {
  for (size_t filled = 0; filled < sizeof key && !key_error;) {
    ssize_t got = getrandom((char *)key + filled, sizeof key - filled, 0);
    filled += (size_t)MAXIMUM(got, 0);
    key_error = got < 0 && errno != EINTR ? errno : 0;
  }
}

bool digest_prepare(struct status *status) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_key);
  return !key_error ||
         status_fail(status, STATUS_ERROR, "getrandom failed: %s", strerror(key_error));
}

static inline unsigned __int128 term(const uint8_t *bytes, size_t length, const uint64_t *keys) {
  uint64_t words[2] = {0};
  memcpy(words, bytes, length);
  return (unsigned __int128)(words[0] + keys[0]) * (words[1] + keys[1]);
}

struct digest digest_of(const uint8_t *bytes, size_t length) {
  unsigned __int128 sum = 0;
  size_t at = 0;
#pragma GCC unroll 4
  for (; at + 16 <= length; at += 16)
    sum += term(bytes + at, 16, key + at / 8);
  if (at < length)
    sum += term(bytes + at, length - at, key + at / 8);
  return (struct digest){(uint64_t)sum, (uint64_t)(sum >> 64)};
}
