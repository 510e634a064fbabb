#include "ext/engine/report.h"

#include <stdio.h>

void report_add_job(struct report *report, const struct choice *choice, const struct job *job) {
  report->backend = job->backend->on_host ? "cpu" : "gpu";
  memcpy(report->reason, choice->reason, sizeof report->reason);
  size_t length = strlen(report->kernels);
  if (!strstr(report->kernels, job->notes))
    snprintf(report->kernels + length, sizeof report->kernels - length, "%s%s", length ? ", " : "",
             job->notes);
  report->peak_bytes = MAXIMUM(report->peak_bytes, job->peak_bytes);
}
