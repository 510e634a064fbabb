#include "kernels/common/status.h"

#include <stdarg.h>
#include <stdio.h>

bool status_fail(struct status *status, enum status_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(status->message, sizeof status->message, format, arguments);
  va_end(arguments);
  status->code = code;
  status->of_a_row = status->quotes_data = false;
  return false;
}
