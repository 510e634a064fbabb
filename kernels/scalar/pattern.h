/* LIKE and GLOB. Both text and pattern end at a NUL.
 *
 * Everything in a pattern but the wildcard for any run matches one character. So after a mismatch
 * only the last such wildcard need take more, and there is no recursion. */
#ifndef GPUSORT_SCALAR_PATTERN_H
#define GPUSORT_SCALAR_PATTERN_H

#include "kernels/scalar/text.h"

struct matcher {
  struct reader pattern, text;
  bool glob;
  uint8_t escape; /* or 0 */
  bool malformed; /* SQLite takes many such characters for one, so the answer is its to give */
};

/* The next character, or 0 at the end. U+0080 counts as malformed, since an older SQLite looks for
 * it as a single byte. */
HOST_DEVICE uint32_t character_read(struct reader *reader, bool *malformed) {
  uint32_t lead = reader_peek(reader);
  if (lead < 0x80) {
    reader->at += lead != 0;
    return lead;
  }
  const uint8_t *at = reader->at + 1;
  reader->at = character_skip(reader->at, reader->end);
  int more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
  bool whole = reader->at - at == more && lead < 0xf8;
  uint32_t code = lead & 0x3fU >> more;
  while (at < reader->at)
    code = code << 6 | (*at++ & 0x3f);
  *malformed |= !whole || code <= 0x80 || code >> 11 == 0xd800 >> 11 || (code | 1) == 0xffff;
  return code | !code;
}

/* After the opening bracket. A set that is never closed holds nothing. */
HOST_DEVICE bool set_holds(struct matcher *matcher, uint32_t character) {
  struct reader *pattern = &matcher->pattern;
  bool inverted = reader_accept(pattern, '^');
  bool held = reader_accept(pattern, ']') && character == ']';
  for (uint32_t low = 0; !reader_accept(pattern, ']');) {
    uint32_t member = character_read(pattern, &matcher->malformed);
    if (!member)
      return false;
    if (member == '-' && low && reader_peek(pattern) && reader_peek(pattern) != ']') {
      uint32_t high = character_read(pattern, &matcher->malformed);
      held |= character >= low && character <= high;
      low = 0;
    } else {
      held |= character == member;
      low = member;
    }
  }
  return held != inverted;
}

/* Takes one character from the text, which has one, and what must match it from the pattern. */
HOST_DEVICE bool character_matches(struct matcher *matcher) {
  uint32_t wanted = character_read(&matcher->pattern, &matcher->malformed);
  if (wanted == (matcher->glob ? '?' : '_')) {
    matcher->text.at = character_skip(matcher->text.at, matcher->text.end);
    return true;
  }
  uint32_t found = character_read(&matcher->text, &matcher->malformed);
  if (matcher->glob)
    return wanted == '[' ? set_holds(matcher, found) : wanted == found;
  if (wanted == matcher->escape)
    wanted = character_read(&matcher->pattern, &matcher->malformed);
  return letter_lower(wanted) == letter_lower(found);
}

/* Whether a byte of the pattern is an ASCII character that stands for itself. */
HOST_DEVICE bool is_plain(const struct matcher *matcher, const uint8_t *at) {
  uint8_t byte = at < matcher->pattern.end ? *at : 0;
  return byte && byte < 0x80 &&
         (matcher->glob ? byte != '*' && byte != '?' && byte != '['
                        : byte != '%' && byte != '_' && byte != matcher->escape);
}

/* The first NUL, or a place no later than the first where a and then b stand in either case. */
HOST_DEVICE const uint8_t *pair_find(const uint8_t *at, const uint8_t *end, uint8_t a, uint8_t b) {
#ifndef __CUDACC__
  typedef uint8_t bytes16 __attribute__((vector_size(16)));
  for (bytes16 first, second; end - at > 16; at += 16) {
    uint64_t halves[2];
    memcpy(&first, at, sizeof first);
    memcpy(&second, at + 1, sizeof second);
    bytes16 found =
        (bytes16)((((first | 32) == (uint8_t)(a | 32)) & ((second | 32) == (uint8_t)(b | 32))) |
                  (first == 0));
    memcpy(halves, &found, sizeof halves);
    if (halves[0] | halves[1])
      return at + (halves[0] ? __builtin_ctzll(halves[0]) / 8 : 8 + __builtin_ctzll(halves[1]) / 8);
  }
#endif
  while (end - at > 1 && *at && !(((at[0] | 32) == (a | 32)) & ((at[1] | 32) == (b | 32))))
    at++;
  return end - at > 1 ? at : end;
}

/* Passes over the text that cannot match what comes next in the pattern. */
HOST_DEVICE void skip_to_candidate(struct matcher *matcher) {
  const uint8_t *next = matcher->pattern.at;
  struct reader *text = &matcher->text;
  if (is_plain(matcher, next))
    text->at = is_plain(matcher, next + 1)
                   ? pair_find(text->at, text->end, next[0], next[1])
                   : bytes_find(text->at, text->end, (uint8_t)letter_lower(*next),
                                (uint8_t)letter_upper(*next));
}

HOST_DEVICE bool pattern_matches(struct matcher *matcher) {
  uint8_t wildcard = matcher->glob ? '*' : '%';
  const uint8_t *after_wildcard = NULL, *after_run = NULL;
  for (struct reader *pattern = &matcher->pattern, *text = &matcher->text;;) {
    for (; is_plain(matcher, pattern->at) && *pattern->at == reader_peek(text); text->at++)
      pattern->at++;
    if (reader_peek(pattern) == wildcard) {
      while (reader_accept(pattern, wildcard))
        after_wildcard = pattern->at;
      if (!reader_peek(pattern))
        return true;
    } else if (!reader_peek(text)) {
      return !reader_peek(pattern);
    } else if (character_matches(matcher)) {
      continue;
    } else if (!after_run) {
      return false;
    } else {
      pattern->at = after_wildcard;
      text->at = character_skip(after_run, text->end);
    }
    skip_to_candidate(matcher);
    after_run = text->at;
  }
}

/* The pattern comes first, and LIKE's escape last. */
HOST_DEVICE struct scalar pattern_test(struct scalar_context *context,
                                       const struct scalar *arguments, int count, bool glob) {
  uint8_t escape = count == 3 && arguments[2].type == SCALAR_TEXT && arguments[2].length == 1
                       ? *scalar_bytes(arguments[2])
                       : 0;
  uint32_t longest = scalar_is_number(arguments[0]) ? 32 : arguments[0].length;
  if ((count == 3 && (!escape || escape >= 0x80 || escape == '%' || escape == '_')) ||
      longest > (uint32_t)context->environment->dialect.longest_pattern)
    return scalar_odd();
  struct scalar texts[2];
  if (!all_as_text(context, arguments, 2, texts))
    return texts[0];
  struct matcher matcher = {reader_of(texts[0]), reader_of(texts[1]), glob, escape, false};
  bool matches = pattern_matches(&matcher);
  return matcher.malformed ? scalar_odd() : scalar_integer(matches);
}

SCALAR_FUNCTION(like) {
  return pattern_test(context, arguments, count, false);
}

SCALAR_FUNCTION(glob) {
  return pattern_test(context, arguments, count, true);
}

#endif
