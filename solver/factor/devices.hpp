#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/kernels/gpu_kernels.hpp"
#include "sluice/runtime.hpp"

namespace sluice {

using kernels::GpuKernels;
using kernels::packed;
using kernels::TileKernels;
using kernels::View;
using runtime::Data;
using runtime::read;
using runtime::read_write;
using runtime::scratch;
using runtime::Task;
using runtime::TaskContext;
using runtime::TaskGroup;
using runtime::write;

/// The GPU with this number, or the CPU for `none`.
inline runtime::Place place_of(int gpu) { return gpu == none ? runtime::Place::cpu() : runtime::Place::gpu(gpu); }

/// A read-only handle on an array that outlives it; an empty handle for an empty array.
template <class U>
Data<const U> lend(runtime::Runtime& rt, const Array<U>& array) {
  return array.empty() ? Data<const U>() : rt.borrow(std::span<const U>(array));
}

/// A handle that owns a list; an empty handle for an empty list.
template <class U>
Data<U> adopt(runtime::Runtime& rt, std::vector<U> list) {
  return list.empty() ? Data<U>() : rt.adopt(std::move(list));
}

/// Appends an access, unless it repeats the last one: neighbouring blocks often lie in one handle.
inline void add_access(std::vector<runtime::Access>& data, runtime::Access access) {
  if (data.empty() || data.back().handle != access.handle) data.push_back(std::move(access));
}

/// The type of single precision that is real or complex as T is.
template <class T>
using Single = std::conditional_t<is_complex<T>, std::complex<float>, float>;

/// Makes the kernels for a stream. The tests bring their own for the simulated device.
template <class T>
struct KernelFactory {
  template <class U>
  using Maker = std::unique_ptr<GpuKernels<U>> (*)(void* stream);

  Maker<T> make;
  Maker<Single<T>> make_single;  ///< For mixed precision.

  KernelFactory(Maker<T> own, Maker<Single<T>> single = kernels::make_cuda_kernels<Single<T>>)
      : make(own), make_single(single) {}
};

/// The kernels of the CPU and of every stream of every GPU.
template <class T>
class Devices {
 public:
  Devices(runtime::Runtime& rt, KernelFactory<T> factory);

  runtime::Runtime& runtime() const { return rt_; }

  /// Starts the GPUs in the background. For a matrix of this many entries, it may have them load their libraries too.
  void start_gpus(Offset entries);

  /// Data for `size` elements, or an empty handle for none.
  template <class U = T>
  Data<U> create(Offset size, runtime::DataOptions options = {}) const {
    return size > 0 ? rt_.create<U>(size, options) : Data<U>();
  }

  /// The same devices, with their kernels for single precision.
  Devices<Single<T>>& single();

  TileKernels<T>& host_kernels() const { return *host_; }
  /// Those of the stream on which a CUDA body runs.
  GpuKernels<T>& gpu_kernels(const TaskContext& context);

  /// A task that overwrites `to` with the part of `from` that starts at `offset`.
  Task copy(const Data<T>& from, Offset offset, const Data<T>& to, int gpu);

  /// Gives `task` the body `body(context, kernels)`, with the kernels of the device on which it is placed.
  template <class Body>
  Task with_body(Task task, Body body) {
    if (task.place.kind == runtime::Place::Kind::gpu) return with_gpu_body(std::move(task), std::move(body));
    task.cpu = [this, body = std::move(body)](TaskContext& context) { body(context, *host_); };
    return task;
  }

  template <class Body>
  Task with_gpu_body(Task task, Body body) {
    task.cuda = [this, body = std::move(body)](TaskContext& context) { body(context, gpu_kernels(context)); };
    return task;
  }

 private:
  runtime::Runtime& rt_;
  KernelFactory<T> factory_;
  std::unique_ptr<TileKernels<T>> host_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<GpuKernels<T>>> streams_;
  std::unique_ptr<Devices<Single<T>>> single_;
  std::optional<TaskGroup> warm_up_;  ///< Never waited for: if it fails, so will the real work.
};

/// The CPU's kernels, which spread large operations over idle workers.
template <class T>
std::unique_ptr<TileKernels<T>> make_host_kernels(runtime::Runtime& rt);

}  // namespace sluice
