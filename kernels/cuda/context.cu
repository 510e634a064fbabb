/* The context that gpusort works in, and what the application has done with the driver.
 *
 * A context takes some 500 MiB of the card. So if the application has the primary one going,
 * gpusort shares it. Otherwise it makes its own, which it can destroy: the runtime holds on to a
 * primary context until cudaDeviceReset, and that would ruin whatever the application had since put
 * there. */
#include "kernels/cuda/runtime.cuh"

#include <dlfcn.h>
#include <link.h>

/* False unless the driver is loaded already. Whoever loaded it keeps it so. */
template <typename Function>
static bool find_in_driver(const char *name, Function **function) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  *function = driver ? (Function *)dlsym(driver, name) : NULL;
  if (driver)
    dlclose(driver);
  return *function;
}

/* The driver is libcuda.so, and the runtime libcudart.so, which loads the driver at its first call.
 */
static int is_cudas(struct dl_phdr_info *library, size_t, void *) {
  const char *name = basename(library->dlpi_name);
  return strncmp(name, "libcuda.", 8) == 0 || strncmp(name, "libcudart", 9) == 0;
}

bool cuda_is_loaded_but_not_started(void) {
  CUresult (*count_devices)(int *);
  int count;
  return dl_iterate_phdr(is_cudas, NULL) && (!find_in_driver("cuDeviceGetCount", &count_devices) ||
                                             count_devices(&count) == CUDA_ERROR_NOT_INITIALIZED);
}

static bool find_functions(struct cuda_driver *driver) {
  return find_in_driver("cuDeviceGet", &driver->get_device) &&
         find_in_driver("cuDevicePrimaryCtxGetState", &driver->primary_state) &&
         find_in_driver("cuCtxCreate_v2", &driver->create_context) &&
         find_in_driver("cuCtxDestroy_v2", &driver->destroy_context) &&
         find_in_driver("cuCtxGetCurrent", &driver->current_context) &&
         find_in_driver("cuCtxGetId", &driver->identify_context) &&
         find_in_driver("cuCtxPushCurrent_v2", &driver->push_context) &&
         find_in_driver("cuCtxPopCurrent_v2", &driver->pop_context);
}

/* The two APIs number their errors alike. */
cudaError_t cuda_context_open(struct cuda_device *device) {
  const struct cuda_driver *driver = &device->driver;
  if (!find_functions(&device->driver))
    return cudaErrorSymbolNotFound;
  CUdevice card;
  unsigned flags;
  int is_active, error;
  if ((error = driver->get_device(&card, device->number)) ||
      (error = driver->primary_state(card, &flags, &is_active)))
    return (cudaError_t)error;
  CUcontext made;
  error =
      is_active ? (int)cudaSetDevice(device->number) : (int)driver->create_context(&made, 0, card);
  device->owns_context = !is_active && !error;
  if (!error && !(error = driver->current_context(&device->context)))
    error = driver->identify_context(device->context, &device->context_id);
  return (cudaError_t)error;
}

void cuda_context_close(struct cuda_device *device) {
  if (device->owns_context)
    device->driver.destroy_context(device->context);
  device->owns_context = false;
  device->context = NULL;
}
