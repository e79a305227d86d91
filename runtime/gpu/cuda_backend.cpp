#include "gpu/cuda_backend.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sluice/runtime/error.hpp>

namespace sluice::runtime::detail {
namespace {

/// Also resets the thread's last error, so that it is not blamed on the next launch.
bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

void check(cudaError_t status, const char* action) {
  if (!succeeded(status)) throw DeviceError(fmt::format("CUDA failed to {}: {}", action, cudaGetErrorString(status)));
}

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }
cudaEvent_t as_event(void* event) { return static_cast<cudaEvent_t>(event); }

/// A device's primary context, for threads that are not ours. cudaSetDevice would not do for them: going back to their
/// own device afterwards would start a context on it, and that is GPU 0 in a thread that never chose one.
class Context {
 public:
  Context() = default;
  /// The calling thread's.
  static Context current() {
    // The CUDA runtime has loaded the driver, and it stays loaded.
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto find = [&](const char* name) {
      void* symbol = driver != nullptr ? dlsym(driver, name) : nullptr;
      if (symbol == nullptr) throw DeviceError(fmt::format("the CUDA driver lacks {}", name));
      return symbol;
    };
    Context context;
    context.push_ = reinterpret_cast<int (*)(void*)>(find("cuCtxPushCurrent_v2"));
    context.pop_ = reinterpret_cast<int (*)(void**)>(find("cuCtxPopCurrent_v2"));
    reinterpret_cast<int (*)(void**)>(find("cuCtxGetCurrent"))(&context.handle_);
    return context;
  }

  /// It fails only once the driver has shut down, and then pop() does too.
  void push() const noexcept { push_(handle_); }
  void pop() const noexcept {
    void* popped = nullptr;
    pop_(&popped);
  }

  /// Makes a CUDA call in this context.
  template <class Call>
  cudaError_t run(const Call& call) const noexcept {
    const bool pushed = push_(handle_) == 0;
    const cudaError_t status = call();
    succeeded(status);
    if (pushed) pop();
    return status;
  }

 private:
  void* handle_ = nullptr;
  int (*push_)(void*) = nullptr;
  int (*pop_)(void**) = nullptr;
};

class CudaGraph : public DeviceGraph {
 public:
  CudaGraph(const Context& context, cudaGraphExec_t graph) : context_(context), graph_(graph) {}
  ~CudaGraph() override {
    context_.run([&] { return cudaGraphExecDestroy(graph_); });
  }
  void launch(void* stream) override { check(cudaGraphLaunch(graph_, as_stream(stream)), "launch a graph"); }

 private:
  Context context_;
  cudaGraphExec_t graph_;
};

GpuRates rates_of(int id) {
  const auto ask = [id](cudaDeviceAttr attribute) {
    int value = 0;
    return succeeded(cudaDeviceGetAttribute(&value, attribute, id)) ? static_cast<double>(value) : 0;
  };
  const double capability = 10 * ask(cudaDevAttrComputeCapabilityMajor) + ask(cudaDevAttrComputeCapabilityMinor);
  // The driver tells neither a multiprocessor's lanes, nor whether its tensor cores speed up double precision.
  const double lanes = capability <= 80 ? 64 : 128;
  const double tensor_gain = capability == 80 || capability == 90 ? 2 : 1;
  const double single_flops = 2 * lanes * ask(cudaDevAttrMultiProcessorCount) * 1e3 * ask(cudaDevAttrClockRate);
  return {.double_flops = tensor_gain * single_flops / std::max(1.0, ask(cudaDevAttrSingleToDoublePrecisionPerfRatio)),
          .single_flops = single_flops,
          .bytes = 2 * 1e3 * ask(cudaDevAttrMemoryClockRate) * ask(cudaDevAttrGlobalMemoryBusWidth) / 8};
}

GpuDescription describe_device(int id) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, id), "describe a GPU");
  std::string uuid;
  for (const char byte : properties.uuid.bytes) uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return {.id = id, .name = properties.name, .memory = properties.totalGlobalMem, .uuid = uuid, .rates = rates_of(id)};
}

/// The context is never reset, since the application may be using it too.
class CudaDevice : public Device {
 public:
  explicit CudaDevice(int id) : id_(id) {
    check(cudaSetDevice(id), "start a GPU");
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "start a GPU");
    // Libraries' workspaces, kernels' code and their local memory come out of what is left.
    const std::size_t left_over = std::min(free / 4, std::size_t{1536} << 20);
    const GpuDescription gpu = describe_device(id);
    properties_ = {
        .name = gpu.name, .memory = free - left_over, .slab_bytes = std::size_t{256} << 20, .rates = gpu.rates};
    context_ = Context::current();
  }

  const Context& context() const { return context_; }
  DeviceProperties properties() const override { return properties_; }

  void* allocate(std::size_t bytes) override {
    void* address = nullptr;
    const cudaError_t status = context_.run([&] { return cudaMalloc(&address, bytes); });
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "allocate device memory");
    return address;
  }
  void free(void* address) noexcept override {
    context_.run([&] { return cudaFree(address); });
  }
  void synchronize(Stream stream) noexcept override {
    context_.run([&] { return cudaStreamSynchronize(as_stream(stream)); });
  }
  void destroy_stream(Stream stream) noexcept override {
    context_.run([&] { return cudaStreamDestroy(as_stream(stream)); });
  }
  void destroy_event(Event event) noexcept override {
    context_.run([&] { return cudaEventDestroy(as_event(event)); });
  }

  void enter() noexcept override { context_.push(); }
  void leave() noexcept override { context_.pop(); }
  void attach_thread() override { check(cudaSetDevice(id_), "select a GPU"); }

  Stream create_stream(bool urgent) override {
    int least = 0;
    int greatest = 0;
    check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "create a stream");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? greatest : least), "create a stream");
    return stream;
  }
  Event create_event(bool timed) override {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming), "create an event");
    return event;
  }

  void record(Event event, Stream stream) override {
    check(cudaEventRecord(as_event(event), as_stream(stream)), "run a task");
  }
  void wait(Stream stream, Event event) override {
    check(cudaStreamWaitEvent(as_stream(stream), as_event(event), 0), "run a task");
  }
  bool completed(Event event) override {
    const cudaError_t status = cudaEventQuery(as_event(event));
    if (status != cudaErrorNotReady) check(status, "run a task");
    return succeeded(status);
  }
  double seconds_between(Event first, Event second) override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, as_event(first), as_event(second)), "time a task");
    return 1e-3 * milliseconds;
  }
  void copy(void* to, const void* from, std::size_t bytes, Direction direction, Stream stream) override {
    const cudaMemcpyKind kind = direction == Direction::to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    check(cudaMemcpyAsync(to, from, bytes, kind, as_stream(stream)), "copy data");
  }
  void check_launches() override { check(cudaGetLastError(), "launch a task"); }

  void begin_capture(Stream stream) override {
    // In the other modes, an allocation by some library would spoil the capture or be refused.
    check(cudaStreamBeginCapture(as_stream(stream), cudaStreamCaptureModeRelaxed), "capture a graph");
  }
  std::unique_ptr<DeviceGraph> end_capture(Stream stream) override {
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(as_stream(stream), &graph), "capture a graph");
    cudaGraphExec_t executable = nullptr;
    const cudaError_t status =
        cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority);
    succeeded(cudaGraphDestroy(graph));
    check(status, "instantiate a graph");
    return std::make_unique<CudaGraph>(context_, executable);
  }

 private:
  int id_;
  DeviceProperties properties_;
  Context context_;
};

class CudaBackend : public DeviceBackend {
 public:
  int count() override {
    int version = 0;
    if (!succeeded(cudaDriverGetVersion(&version)) || version == 0) return 0;
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (!succeeded(status) && (status == cudaErrorNoDevice || status == cudaErrorStubLibrary)) return 0;
    if (status == cudaErrorInsufficientDriver) {
      throw DeviceError(fmt::format("the driver is too old: it is for CUDA {}.{}, and this build needs CUDA {}",
                                    version / 1000, version % 1000 / 10, CUDART_VERSION / 1000));
    }
    check(status, "start");
    return devices;
  }
  bool has_context() override {
    const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
    using GetState = int(int device, unsigned* flags, int* active);
    auto* const get_state =
        driver ? reinterpret_cast<GetState*>(dlsym(driver.get(), "cuDevicePrimaryCtxGetState")) : nullptr;
    unsigned flags = 0;
    int active = 0;
    // It fails after the last device, and at once in a driver that has not been started.
    for (int id = 0; get_state != nullptr && active == 0 && get_state(id, &flags, &active) == 0;) ++id;
    return active != 0;
  }
  GpuDescription describe(int id) override { return describe_device(id); }
  std::unique_ptr<Device> open(int id) override {
    auto device = std::make_unique<CudaDevice>(id);
    context_ = device->context();
    return device;
  }

  bool pin(void* address, std::size_t bytes) override {
    return context_.run([&] { return cudaHostRegister(address, bytes, cudaHostRegisterPortable); }) == cudaSuccess;
  }
  void unpin(void* address) noexcept override {
    context_.run([&] { return cudaHostUnregister(address); });
  }
  int locate(const void* address) override {
    cudaPointerAttributes attributes{};
    const bool known = context_.run([&] { return cudaPointerGetAttributes(&attributes, address); }) == cudaSuccess;
    return known && attributes.type == cudaMemoryTypeDevice ? attributes.device : -1;
  }

 private:
  Context context_;  ///< of one of the open devices
};

}  // namespace

bool built_with_cuda() { return true; }

std::shared_ptr<DeviceBackend> make_cuda_backend() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && *visible == '\0') return nullptr;
  // The driver's files on Linux, before and after its first use; under WSL; and on Tegra.
  for (const char* path : {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvmap"}) {
    if (access(path, F_OK) == 0) return std::make_shared<CudaBackend>();
  }
  return nullptr;
}

}  // namespace sluice::runtime::detail
