/* One number, word or plain string out of a JSON document: json_extract and ->>.
 *
 * A document must be strict JSON from end to end, since anything else is an error to one version
 * of SQLite and JSON5 to another. */
#ifndef GPUSORT_SCALAR_JSON_H
#define GPUSORT_SCALAR_JSON_H

#include "kernels/scalar/convert.h"

HOST_DEVICE void json_skip_spaces(struct reader *json) {
  for (uint8_t byte = reader_peek(json);
       byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; byte = reader_peek(json))
    json->at++;
}

HOST_DEVICE bool json_accept(struct reader *json, uint8_t byte) {
  json_skip_spaces(json);
  return reader_accept(json, byte);
}

HOST_DEVICE bool json_skip_digits(struct reader *json) {
  const uint8_t *start = json->at;
  while (byte_is_digit(reader_peek(json)))
    json->at++;
  return json->at > start;
}

HOST_DEVICE bool json_skip_escape(struct reader *json) {
  uint8_t kind = reader_peek(json);
  json->at += kind != 0;
  for (int i = 0; kind == 'u' && i < 4; i++, json->at++)
    if (!byte_is_digit(reader_peek(json)) && letter_lower(reader_peek(json)) - 'a' >= 6)
      return false;
  return kind == 'u' || kind == '"' || kind == '\\' || kind == '/' || kind == 'b' || kind == 'f' ||
         kind == 'n' || kind == 'r' || kind == 't';
}

/* After the opening quote. */
HOST_DEVICE bool json_skip_string(struct reader *json) {
  for (uint8_t byte = reader_peek(json); byte >= ' '; byte = reader_peek(json)) {
    json->at++;
    if (byte == '"' || (byte == '\\' && !json_skip_escape(json)))
      return byte == '"';
  }
  return false;
}

HOST_DEVICE bool json_accept_word(struct reader *json, const char *word, size_t length) {
  bool found = (size_t)(json->end - json->at) >= length &&
               bytes_equal(json->at, (const uint8_t *)word, length);
  json->at += found ? length : 0;
  return found;
}

/* Anything but an array or an object. */
HOST_DEVICE bool json_skip_atom(struct reader *json) {
  if (reader_accept(json, '"'))
    return json_skip_string(json);
  if (reader_peek(json) >= 'a')
    return json_accept_word(json, "true", 4) || json_accept_word(json, "false", 5) ||
           json_accept_word(json, "null", 4);
  reader_accept(json, '-');
  if ((!reader_accept(json, '0') && !json_skip_digits(json)) ||
      (reader_accept(json, '.') && !json_skip_digits(json)))
    return false;
  if (!reader_accept_word(json, "e"))
    return true;
  decimal_read_sign(json);
  return json_skip_digits(json);
}

/* Returns where the value ends, or NULL if it is malformed or very deep. `open` has a bit for each
 * container around the place, which is set for an object, and one more above those. */
HOST_DEVICE_CALL const uint8_t *json_skip_value(struct reader json) {
  for (uint64_t open = 1;;) {
    if (open > 1 && open & 1 &&
        !(json_accept(&json, '"') && json_skip_string(&json) && json_accept(&json, ':')))
      return NULL;
    bool object = json_accept(&json, '{');
    if (!object && !reader_accept(&json, '[')) {
      if (!json_skip_atom(&json))
        return NULL;
    } else if (!json_accept(&json, object ? '}' : ']')) {
      if (open >> 62)
        return NULL;
      open = open * 2 + object;
      continue;
    }
    for (; open > 1 && !json_accept(&json, ','); open /= 2)
      if (!reader_accept(&json, open & 1 ? '}' : ']'))
        return NULL;
    if (open == 1)
      return json.at;
  }
}

/* A string's bytes as they are written, after its opening quote. Odd if it has an escape. */
HOST_DEVICE struct scalar json_read_plain(struct reader *json) {
  const uint8_t *start = json->at;
  json->at = bytes_find(start, json->end, '"', '\\');
  return reader_accept(json, '"') ? scalar_text(start, (size_t)(json->at - 1 - start))
                                  : scalar_odd();
}

/* Moves, in a well-formed document, to the first member with a label or to the element with an
 * index. The result is NULL if there is none, or odd, or else of no meaning. */
HOST_DEVICE struct scalar json_enter(struct reader *json, struct scalar key) {
  bool object = key.type == SCALAR_TEXT;
  if (!json_accept(json, object ? '{' : '[') || json_accept(json, object ? '}' : ']'))
    return scalar_null();
  for (uint64_t index = 0;; index++) {
    if (object) {
      json_accept(json, '"');
      struct scalar label = json_read_plain(json);
      if (label.type == SCALAR_ODD ||
          (json_accept(json, ':') && label.length == key.length &&
           bytes_equal(scalar_bytes(label), scalar_bytes(key), key.length)))
        return label;
    } else if (index == key.bits) {
      return key;
    }
    json->at = json_skip_value(*json);
    if (!json_accept(json, ','))
      return scalar_null();
  }
}

/* A label of letters, digits and underscores. */
HOST_DEVICE struct scalar path_read_label(struct reader *path) {
  const uint8_t *start = path->at;
  for (uint8_t byte = reader_peek(path);
       byte_is_digit(byte) || byte == '_' || letter_lower(byte) - 'a' < 26;
       byte = reader_peek(path))
    path->at++;
  return path->at > start ? scalar_text(start, (size_t)(path->at - start)) : scalar_odd();
}

/* .label or [index]. */
HOST_DEVICE struct scalar path_read_key(struct reader *path) {
  if (reader_accept(path, '.'))
    return path_read_label(path);
  struct decimal index = {0, 0, false, false, false, false, false};
  int digits = reader_accept(path, '[') ? decimal_read_digits(path, &index) : 0;
  return digits > 0 && digits < 9 && reader_accept(path, ']')
             ? scalar_integer((int64_t)index.digits)
             : scalar_odd();
}

HOST_DEVICE struct scalar json_read_value(const struct scalar_context *context,
                                          struct reader json) {
  if (json_accept(&json, '"'))
    return json_read_plain(&json);
  const uint8_t *start = json.at;
  if (*start == 't' || *start == 'f' || *start == 'n')
    return *start == 'n' ? scalar_null() : scalar_integer(*start == 't');
  return *start == '[' || *start == '{' || !json_skip_atom(&json)
             ? scalar_odd()
             : as_number(context, scalar_text(start, (size_t)(json.at - start)), LEFTOVER_IGNORED);
}

/* `key` is the first, or NULL, and `path` has the rest. */
HOST_DEVICE_CALL struct scalar json_follow(const struct scalar_context *context,
                                           struct scalar document, struct scalar key,
                                           struct reader path) {
  if (document.type != SCALAR_TEXT)
    return document.type == SCALAR_NULL ? document : scalar_odd();
  struct reader json = reader_of(document), rest = {json_skip_value(json), json.end};
  if (rest.at)
    json_skip_spaces(&rest);
  if (rest.at != rest.end)
    return scalar_odd();
  for (bool found = true;; key = path_read_key(&path)) {
    struct scalar entered =
        found && key.type != SCALAR_NULL && key.type != SCALAR_ODD ? json_enter(&json, key) : key;
    if (entered.type == SCALAR_ODD)
      return entered;
    found = found && (key.type == SCALAR_NULL || entered.type != SCALAR_NULL);
    if (path.at == path.end)
      return found ? json_read_value(context, json) : scalar_null();
  }
}

SCALAR_FUNCTION(json_extract) {
  struct reader path = reader_of(arguments[1]);
  return arguments[1].type == SCALAR_TEXT && reader_accept(&path, '$')
             ? json_follow(context, arguments[0], scalar_null(), path)
             : scalar_odd();
}

/* The operator also takes an index, or a label that starts with a letter, by itself. */
SCALAR_FUNCTION(json_arrow) {
  struct scalar key = arguments[1];
  struct reader path = reader_of(key);
  if (key.type == SCALAR_TEXT && letter_lower(reader_peek(&path)) - 'a' < 26)
    key = path_read_label(&path);
  else if (key.type != SCALAR_INTEGER || key.bits > INT32_MAX)
    return scalar_json_extract(context, arguments, count);
  return path.at == path.end ? json_follow(context, arguments[0], key, path) : scalar_odd();
}

#endif
