#include "ext/source/reader.h"

bool page_reader_load(const struct reading *reading, struct column **out,
                      struct source_report *report) {
  (void)reading;
  (void)out;
  report->reason = "no page reader";
  return true;
}
