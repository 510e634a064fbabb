/* Starts CUDA on a device, and stops it again, inside someone else's process.
 *
 * The start always runs on a thread of its own, since it binds a context to the thread that makes
 * it. Exit and fork wait for that thread: both would otherwise meet a half-started driver. */
#include "kernels/cuda/runtime.cuh"

#include <atomic>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEVICE_LIMIT = 64, FORK_WAIT_SECONDS = 3 };
enum { OLDEST_CAPABILITY = 70, OLDEST_IN_CUDA_13 = 75 };

struct start {
  struct cuda_device device;
  std::atomic<gpu_state> state;
  bool in_background;
  struct status failure;    /* once GPU_UNAVAILABLE */
  struct backend *prepared; /* for the first connection to ask */
};

/* The lock guards changes of state, and is never taken in a forked child. */
static struct start starts[DEVICE_LIMIT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t start_ended = PTHREAD_COND_INITIALIZER;
static int running_starts; /* and stops */
static std::atomic<bool> forked, exiting, stopping, ever_started;
static thread_local bool on_start_thread;
static thread_local int entries; /* calls of cuda_enter that are still open */
static thread_local cudaStreamCaptureMode hosts_capture_mode;

extern void (*__start_gpusort_anchors[])(void), (*__stop_gpusort_anchors[])(void);

static void before_exit(void) {
  if (forked)
    return;
  exiting = true;
  pthread_mutex_lock(&lock);
  while (running_starts)
    pthread_cond_wait(&start_ended, &lock);
  pthread_mutex_unlock(&lock);
}

/* Exit handlers run newest first, and CUDA adds its own as it starts, so ours is added again after
 * each step. Destructors of the exiting thread's variables run before them all, which closes the
 * gap within a step. Only the main thread's will do, since any other may end by itself. */
static void watch_for_exit(void) {
  struct watcher {
    ~watcher() {
      before_exit();
    }
  };
  atexit(before_exit);
  if (syscall(SYS_gettid) == getpid()) {
    static thread_local struct watcher watcher;
  }
}

/* The child's exit runs CUDA's handlers, which would hang on a lock that the start held. The wait
 * is bounded because the driver may need a lock that fork holds; and it may itself fork. */
static void before_fork(void) {
  if (forked || on_start_thread)
    return;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += FORK_WAIT_SECONDS;
  pthread_mutex_lock(&lock);
  while (running_starts && pthread_cond_timedwait(&start_ended, &lock, &deadline) == 0) {
  }
  pthread_mutex_unlock(&lock);
}

static void watch_for_fork(void) {
  pthread_atfork(before_fork, NULL, [] { forked = true; });
}

static bool fail_forked(struct status *status) {
  return status_fail(status, STATUS_DEVICE,
                     "no GPU: this process was forked after CUDA had started, and CUDA does not "
                     "work in such a child");
}

static bool is_wanted(void) {
  return !exiting && !stopping;
}

/* Judges one step of a start. */
static bool step(cudaError_t error, struct status *status) {
  watch_for_exit();
  if (!is_wanted())
    return status_fail(status, STATUS_DEVICE, "no GPU: the process is exiting");
  return error == cudaSuccess ||
         status_fail(status, STATUS_DEVICE, "no GPU: %s", cudaGetErrorString(error));
}

static bool find_device(struct cuda_device *device, struct status *status) {
  struct gpu_description *description = &device->description;
  int count = 0, *driver = &description->driver_version;
  cudaRuntimeGetVersion(&description->runtime_version);
  if (!step(cudaDriverGetVersion(driver), status))
    return false;
  if (*driver == 0)
    return status_fail(status, STATUS_DEVICE, "no GPU: no NVIDIA driver is installed");
  cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver)
    return status_fail(status, STATUS_DEVICE,
                       "no GPU: the NVIDIA driver supports CUDA %d.%d, and this build needs %d.0",
                       *driver / 1000, *driver % 1000 / 10, CUDART_VERSION / 1000);
  return step(error, status) &&
         (device->number < count ||
          status_fail(status, STATUS_DEVICE, "no GPU: there is no device %d; the last is %d",
                      device->number, count - 1));
}

static cudaError_t read_properties(struct cuda_device *device) {
  struct gpu_description *description = &device->description;
  cudaDeviceProp properties;
  if (cudaError_t error = cudaGetDeviceProperties(&properties, device->number))
    return error;
  memcpy(description->name, properties.name, sizeof description->name);
  description->compute_capability = properties.major * 10 + properties.minor;
  device->multiprocessors = properties.multiProcessorCount;
  device->shared_memory_limit = (int)properties.sharedMemPerBlockOptin;
  device->has_pools = properties.memoryPoolsSupported;
  description->integrated = properties.integrated;
  description->total_bytes = properties.totalGlobalMem;
  return cudaSuccess;
}

static bool fail_without_code(const struct gpu_description *card, struct status *status) {
  int capability = card->compute_capability;
  if (capability < OLDEST_CAPABILITY)
    return status_fail(status, STATUS_DEVICE,
                       "no GPU: the %.200s has compute capability %d.%d, and gpusort needs 7.0",
                       card->name, capability / 10, capability % 10);
  return status_fail(status, STATUS_DEVICE,
                     "no GPU: this build has no code for the %.200s; build it with %sCUDA_ARCH=%d",
                     card->name, capability < OLDEST_IN_CUDA_13 ? "CUDA 12 and " : "", capability);
}

static bool check_code(struct cuda_device *device, struct status *status) {
  cudaFuncAttributes attributes = {};
  cudaError_t error = cudaFuncGetAttributes(&attributes, file_anchor);
  device->code_waits = attributes.ptxVersion >= 90;
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorUnsupportedPtxVersion)
    return fail_without_code(&device->description, status);
  return step(error, status);
}

/* Pays what the first query would: for code, pinned memory and the pool's first pages. Whatever
 * fails here is left for that query to meet and report. */
static void prepare(struct start *start) {
  cudaFuncAttributes attributes;
  for (auto anchor = __start_gpusort_anchors; anchor < __stop_gpusort_anchors && is_wanted();
       anchor++)
    cudaFuncGetAttributes(&attributes, *anchor);
  struct status ignored;
  start->prepared = is_wanted() ? cuda_backend_create(&start->device, &ignored) : NULL;
  if (void *block = start->prepared ? cuda_allocate(start->prepared, 1, &ignored) : NULL)
    cuda_release(start->prepared, block, 1);
}

static void give_up_card(struct start *start) {
  struct cuda_device *device = &start->device;
  if (start->prepared)
    start->prepared->kernels->close(start->prepared);
  start->prepared = NULL;
  if (device->pool && cuda_enter(device, NULL)) {
    cudaMemPoolDestroy(device->pool);
    cudaGetLastError();
    cuda_leave(device);
  }
  device->pool = NULL;
  cuda_context_close(device);
}

/* Of a start or a stop. */
static void end_change(struct start *start, enum gpu_state state) {
  pthread_mutex_lock(&lock);
  start->state = state;
  running_starts--;
  pthread_cond_broadcast(&start_ended);
  pthread_mutex_unlock(&lock);
}

static void *run_start(void *argument) {
  struct start *start = (struct start *)argument;
  struct cuda_device *device = &start->device;
  struct status *failure = &start->failure;
  on_start_thread = true;
  bool ready = find_device(device, failure) && step(cuda_context_open(device), failure) &&
               step(read_properties(device), failure) && check_code(device, failure) &&
               step(cuda_pool_create(device), failure);
  if (ready && start->in_background)
    prepare(start);
  if (!ready && !exiting)
    give_up_card(start);
  end_change(start, ready ? GPU_READY : stopping ? GPU_NOT_STARTED : GPU_UNAVAILABLE);
  return NULL;
}

/* The thread, and those that the driver starts from it, take none of the application's signals. If
 * it cannot start, the state stays GPU_NOT_STARTED. */
static void begin_start(int number, bool in_background) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_for_fork);
  struct start *start = &starts[number];
  pthread_mutex_lock(&lock);
  if (start->state == GPU_NOT_STARTED && !exiting) {
    start->device.number = number;
    start->in_background = in_background;
    watch_for_exit();
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_start, start) == 0) {
      pthread_detach(thread);
      start->state = GPU_STARTING;
      running_starts++;
      ever_started = true;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
  }
  pthread_mutex_unlock(&lock);
}

static bool await_start(int number, struct status *status) {
  if (forked)
    return fail_forked(status);
  if (number < 0 || number >= DEVICE_LIMIT)
    return status_fail(status, STATUS_DEVICE, "no GPU: there is no device %d", number);
  begin_start(number, false);
  struct start *start = &starts[number];
  pthread_mutex_lock(&lock);
  while (start->state == GPU_STARTING)
    pthread_cond_wait(&start_ended, &lock);
  enum gpu_state state = start->state;
  if (state == GPU_UNAVAILABLE)
    *status = start->failure;
  pthread_mutex_unlock(&lock);
  if (state == GPU_NOT_STARTED)
    status_fail(status, STATUS_DEVICE, "no GPU: could not make a thread to start CUDA on");
  return state == GPU_READY;
}

bool gpu_compiled(void) {
  return true;
}

enum gpu_state gpu_current_state(int device) {
  if (forked || device < 0 || device >= DEVICE_LIMIT)
    return GPU_UNAVAILABLE;
  return !ever_started && cuda_is_loaded_but_not_started() ? GPU_LEFT_TO_PROGRAM
                                                           : starts[device].state.load();
}

void gpu_start_in_background(int device) {
  if (gpu_current_state(device) == GPU_NOT_STARTED)
    begin_start(device, true);
}

bool gpu_describe(int device, struct gpu_description *description, struct status *status) {
  if (!await_start(device, status))
    return false;
  const struct cuda_device *started = &starts[device].device;
  if (!cuda_enter(started, status))
    return false;
  *description = started->description;
  cudaError_t error = cuda_find_usable_bytes(started, &description->usable_bytes);
  cudaGetLastError();
  cuda_leave(started);
  if (error) {
    cuda_device_lost(started, error);
    return await_start(device, status);
  }
  return true;
}

struct backend *gpu_backend_open(int device, struct status *status) {
  if (!await_start(device, status))
    return NULL;
  struct backend *prepared = __atomic_exchange_n(&starts[device].prepared, NULL, __ATOMIC_ACQ_REL);
  return prepared ? prepared : cuda_backend_create(&starts[device].device, status);
}

/* An exit frees everything by itself, and may have shut the runtime down already. */
void gpu_stop(void) {
  if (!ever_started || forked)
    return;
  stopping = true;
  for (struct start &start : starts) {
    pthread_mutex_lock(&lock);
    while (running_starts)
      pthread_cond_wait(&start_ended, &lock);
    bool holds_card = start.device.context && !exiting;
    running_starts += holds_card;
    pthread_mutex_unlock(&lock);
    if (holds_card) {
      give_up_card(&start);
      end_change(&start, GPU_NOT_STARTED);
    }
  }
  stopping = false;
}

/* cudaSetDevice cannot put back "no device", nor a context that the application made, so calls
 * enter and leave through the driver's stack of contexts. */
bool cuda_enter(const struct cuda_device *device, struct status *status) {
  if (forked)
    return status && fail_forked(status);
  unsigned long long id;
  CUresult error = device->driver.identify_context(device->context, &id);
  if (!error)
    error = id == device->context_id ? device->driver.push_context(device->context)
                                     : CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (error) {
    cuda_device_lost(device, (cudaError_t)error); /* the two APIs number their errors alike */
    return status && status_fail(status, STATUS_DEVICE, "no GPU: its context is gone: %s",
                                 cudaGetErrorString((cudaError_t)error));
  }
  /* While the application captures a graph, on any thread, CUDA by default refuses our allocations
   * and waits, and spoils the capture. Our streams are never part of one. */
  if (entries++ == 0) {
    hosts_capture_mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&hosts_capture_mode);
  }
  return true;
}

void cuda_leave(const struct cuda_device *device) {
  if (--entries == 0)
    cudaThreadExchangeStreamCaptureMode(&hosts_capture_mode);
  CUcontext ours;
  device->driver.pop_context(&ours);
}

void cuda_device_lost(const struct cuda_device *device, cudaError_t error) {
  struct start *start = &starts[device->number];
  pthread_mutex_lock(&lock);
  status_fail(&start->failure, STATUS_DEVICE, "no GPU: it failed earlier in this process: %s",
              cudaGetErrorString(error));
  start->state = GPU_UNAVAILABLE;
  pthread_mutex_unlock(&lock);
}
