#include "ext/source/collations.h"

/* Each is compared with the next: for case, accents, digits, punctuation, spaces and length. */
static const char *const TEXTS[] = {
    "",   " ",  "a",   "A",  "B", "a",  "_", "Z",     "a ", "a", "a\t", "a",  " a", "a",  "a-b",
    "ab", "a9", "a10", "10", "9", "09", "9", "9.0",   "é",  "e", "É",   "f",  "ß",  "ss", "ä",
    "ae", "I",  "ı",   "İ",  "i", "ａ", "a", "the b", "c",  "b", "aa",  "あ", "ア", "Ⓐ",  "ⓐ"};

/* Capital letters, each of which is compared with its small one: Latin, Greek and Cyrillic. */
static const struct {
  uint16_t first, last, stride, to_small;
} CAPITALS[] = {{0xc0, 0xde, 1, 0x20},   {0x100, 0x136, 2, 1},   {0x139, 0x147, 2, 1},
                {0x14a, 0x176, 2, 1},    {0x179, 0x17d, 2, 1},   {0x391, 0x3a9, 8, 0x20},
                {0x401, 0x407, 2, 0x50}, {0x410, 0x42f, 8, 0x20}};

struct trial {
  sqlite3_stmt *statement;
  unsigned *redefined;
  struct status *status;
};

static int sign_of(int number) {
  return (number > 0) - (number < 0);
}

/* BINARY compares the bytes of the database's encoding, which the statement's last result does too.
 * The others always compare UTF-8. */
static bool compare(const struct trial *trial, struct string a, struct string b) {
  bool ok = true;
  sqlite3_bind_text(trial->statement, 1, (const char *)a.bytes, (int)a.length, SQLITE_STATIC);
  sqlite3_bind_text(trial->statement, 2, (const char *)b.bytes, (int)b.length, SQLITE_STATIC);
  if (sqlite_next(trial->statement, &ok, trial->status))
    for (int collation = 0; collation < COLLATION_OTHER; collation++) {
      int expected = collation == COLLATION_BINARY
                         ? sqlite3_column_int(trial->statement, COLLATION_OTHER)
                         : sign_of(string_compare(a, b, (enum collation)collation, ENCODING_UTF8));
      *trial->redefined |= (unsigned)(sqlite3_column_int(trial->statement, collation) != expected)
                           << collation;
    }
  sqlite3_reset(trial->statement);
  return ok;
}

static struct string spell(unsigned point, uint8_t bytes[2]) {
  bytes[0] = (uint8_t)(0xc0 | point >> 6);
  bytes[1] = (uint8_t)(0x80 | (point & 0x3f));
  return (struct string){bytes, 2, false};
}

bool collations_find_redefined(sqlite3 *db, unsigned *redefined, struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, "SELECT ");
  for (int i = 0; i < COLLATION_OTHER; i++)
    sqlite3_str_appendf(text, "(?1 > ?2 COLLATE %s) - (?1 < ?2 COLLATE %s), ", collation_names[i],
                        collation_names[i]);
  sqlite3_str_appendall(text, "(CAST(?1 AS BLOB) > CAST(?2 AS BLOB)) - "
                              "(CAST(?1 AS BLOB) < CAST(?2 AS BLOB))");
  struct trial trial = {sqlite_prepare_text(db, status, text), redefined, status};
  /* SQLite's NOCASE stops at a NUL. One that reads on is another, whichever letters it folds. */
  static const uint8_t past_nul[][3] = {{'a', 0, 'b'}, {'a', 0, 'c'}};
  bool ok = trial.statement && compare(&trial, (struct string){past_nul[0], 3, false},
                                       (struct string){past_nul[1], 3, false});
  uint8_t capital[2], small[2];
  for (size_t i = 1; ok && i < LENGTH_OF(TEXTS); i++)
    ok = compare(&trial, string_of_text(TEXTS[i - 1]), string_of_text(TEXTS[i]));
  for (size_t i = 0; i < LENGTH_OF(CAPITALS); i++)
    for (unsigned point = CAPITALS[i].first; ok && point <= CAPITALS[i].last;
         point += CAPITALS[i].stride)
      ok = compare(&trial, spell(point, capital), spell(point + CAPITALS[i].to_small, small));
  sqlite3_finalize(trial.statement);
  return ok;
}
