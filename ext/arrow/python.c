/* What the Python package calls through ctypes, beside the functions in gpusort.h. These are its
 * own, and may change with any release. request.h has the steps of a query. */
#include <stdlib.h>

#include "ext/arrow/request.h"
#include "ext/arrow/stream.h"

/* NULL if out of memory. */
GPUSORT_API struct arrow_request *gpusort_python_begin(const char *sql);

/* NULL if the first step has not reached this library, and "" if it has failed there. */
GPUSORT_API const char *gpusort_python_binding(const struct arrow_request *request);

/* Returns the result, or NULL if there is none. */
GPUSORT_API gpusort_result *gpusort_python_end(struct arrow_request *request);

typedef void *capsule_new(void *pointer, const char *name, void (*destroy)(void *capsule));
typedef void *capsule_pointer(void *capsule, const char *name);

/* A PyCapsule with a new stream, for a caller that holds Python's lock. The library does not link
 * to Python, so it is given PyCapsule_New, PyCapsule_GetPointer and PyErr_NoMemory. */
GPUSORT_API void *gpusort_python_capsule(gpusort_result *result, capsule_new *create,
                                         capsule_pointer *open, void *(*no_memory)(void));

struct arrow_request *gpusort_python_begin(const char *sql) {
  size_t bytes = strlen(sql) + 1;
  struct arrow_request *request = malloc(sizeof *request + bytes);
  if (request) {
    *request = (struct arrow_request){.sql = memcpy(request + 1, sql, bytes)};
    arrow_request_post(request);
  }
  return request;
}

const char *gpusort_python_binding(const struct arrow_request *request) {
  return request->binding || !request->reached ? request->binding : "";
}

gpusort_result *gpusort_python_end(struct arrow_request *request) {
  gpusort_result *result = request->result;
  arrow_request_withdraw(request);
  free(request);
  return result;
}

static const char CAPSULE_NAME[] = "arrow_array_stream";
static capsule_pointer *_Atomic open_capsule;

static void free_stream(struct ArrowArrayStream *stream) {
  if (stream->release)
    stream->release(stream);
  free(stream);
}

/* This cannot be Python code, since a capsule may be dropped while an exception is being raised. */
static void destroy_capsule(void *capsule) {
  free_stream(open_capsule(capsule, CAPSULE_NAME));
}

void *gpusort_python_capsule(gpusort_result *result, capsule_new *create, capsule_pointer *open,
                             void *(*no_memory)(void)) {
  struct ArrowArrayStream *stream = malloc(sizeof *stream);
  if (!stream || !arrow_stream_open(result, stream)) {
    free(stream);
    return no_memory();
  }
  open_capsule = open;
  void *capsule = create(stream, CAPSULE_NAME, destroy_capsule);
  if (!capsule)
    free_stream(stream);
  return capsule;
}
