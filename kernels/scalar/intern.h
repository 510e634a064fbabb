/* Gives each distinct string that a pass yields a code, from many threads at once.
 *
 * A thread claims an empty slot, writes the entry, and then publishes it in the slot. Others that
 * reach the slot wait for those few instructions, so no string is stored twice. */
#ifndef GPUSORT_SCALAR_INTERN_H
#define GPUSORT_SCALAR_INTERN_H

#include "kernels/common/atomic.h"
#include "kernels/scalar/scalar_program.h"

/* Any other slot has the code in its high half, and where the entry's bytes start in its low. */
#define SLOT_EMPTY ((uint64_t)0)
#define SLOT_CLAIMED UINT64_MAX

/* Four bytes of the string from `at`, with zeros past its end. */
HOST_DEVICE uint32_t string_word(struct scalar string, uint32_t at) {
  const uint8_t *bytes = scalar_bytes(string) + at;
  uint32_t word = 0;
  for (uint32_t i = 0; i < sizeof word; i++)
    word |= at + i < string.length ? (uint32_t)bytes[i] << 8 * i : 0;
  return word;
}

HOST_DEVICE uint32_t string_header(struct scalar string) {
  return string.length * 2 + (string.type == SCALAR_BLOB);
}

/* The CPU reads eight bytes at a time, and the last eight whatever they overlap. */
HOST_DEVICE uint64_t string_hash(struct scalar string) {
  const uint64_t multiplier = 0x9e3779b97f4a7c15;
  uint64_t hash = string_header(string) * multiplier;
  uint32_t at = 0;
#ifndef __CUDA_ARCH__
  for (uint64_t word; string.length >= 8 && at < string.length; at += 8) {
    memcpy(&word, scalar_bytes(string) + MINIMUM(at, string.length - 8), sizeof word);
    hash = (hash ^ hash >> 32 ^ word) * multiplier;
  }
#endif
  for (; at < string.length; at += 4)
    hash = (hash ^ hash >> 32 ^ string_word(string, at)) * multiplier;
  return (hash ^ hash >> 32) * multiplier >> 24;
}

/* `words` is where the entry's bytes start. */
HOST_DEVICE bool entry_holds(const uint32_t *words, struct scalar string) {
  if (published_word(words - 1) != string_header(string))
    return false;
#ifdef __CUDA_ARCH__
  uint32_t differences = 0;
  for (uint32_t at = 0; at < string.length; at += 4)
    differences |= published_word(words + at / 4) ^ string_word(string, at);
  return !differences;
#else
  return memcmp(words, scalar_bytes(string), string.length) == 0;
#endif
}

/* Returns the slot's new contents, or SLOT_CLAIMED if there is no space. */
HOST_DEVICE uint64_t entry_add(const struct scalar_pass *pass, struct scalar string) {
  uint64_t size = entry_size(string.length) / 4;
  uint64_t before = shared_add(&pass->tally->strings, (uint64_t)1 << 32 | size);
  if ((uint32_t)before + size > pass->word_capacity || before >> 32 >= pass->slot_count / 2) {
    shared_publish(&pass->tally->overflown, 1);
    return SLOT_CLAIMED;
  }
  uint32_t *words = pass->words + (uint32_t)before;
  *words++ = string_header(string);
  for (uint32_t at = 0; at < string.length; at += 4)
    *words++ = string_word(string, at);
  return before + 1;
}

/* False if the pass has overflown. */
HOST_DEVICE_CALL bool string_intern(const struct scalar_pass *pass, struct scalar string,
                                    uint64_t *code) {
  for (uint64_t place = string_hash(string);;) {
    uint64_t *slot = &pass->slots[place & (pass->slot_count - 1)], held = shared_load(slot);
    if (held == SLOT_EMPTY || held == SLOT_CLAIMED) {
      if (shared_load(&pass->tally->overflown))
        return false;
      if (held == SLOT_EMPTY && shared_replace(slot, SLOT_EMPTY, SLOT_CLAIMED))
        shared_publish(slot, entry_add(pass, string));
    } else if (entry_holds(pass->words + (uint32_t)held, string)) {
      *code = held >> 32;
      return true;
    } else {
      place++;
    }
  }
}

#endif
