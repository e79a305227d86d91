// The caller's arrays of numbers, which lie in the host's memory or in a GPU's.
#pragma once

#include <span>

#include "factor/devices.hpp"
#include "sluice/options.hpp"

namespace sluice {

template <class T>
class CallerArrays {
 public:
  CallerArrays(Devices<T>& devices, const Options& options)
      : devices_(devices), rt_(devices.runtime()), gpu_(options.arrays_on_gpu ? 0 : none) {}

  /// A handle through which tasks may read the array, until the call that was given it returns.
  Data<T> lend(std::span<const T> array) const { return Data<T>(rt_.borrow(array, node())); }

  /// Returns `use(values)`, with the array's values in host memory.
  template <class Use>
  auto with_values(std::span<const T> array, Use use) const {
    if (array.empty()) return use(array);
    const Data<T> data = lend(array);
    return use(std::span<const T>(runtime::acquire(data).span()));
  }

  /// Calls `use(values)` in the same way, and keeps what it changes.
  template <class Use>
  void change(std::span<T> array, Use use) const {
    if (gpu_ == none) return use(array);
    const Data<T> image = copy_of(array);
    use(runtime::acquire(image, runtime::Mode::read_write).span());
    fill(array, image, 0, gpu_);
  }

  Data<T> copy_of(std::span<const T> array) const {
    Data<T> data = devices_.create(std::ssize(array));
    copy(lend(array), 0, data, gpu_);
    return data;
  }

  /// Overwrites the array with the part of `from` that starts at `offset`. `gpu` is where `from` was made.
  void fill(std::span<T> array, const Data<T>& from, Offset offset, int gpu) const {
    copy(from, offset, rt_.borrow(array, node()), gpu);
  }

  /// The same, by the time that the group has ended.
  void start_filling(TaskGroup& group, std::span<T> array, const Data<T>& from, Offset offset, int gpu) const {
    const Data<T> to = rt_.borrow(array, node());
    group.submit(devices_.copy(from, offset, to, gpu));
    if (gpu != gpu_) group.prefetch(to, place_of(gpu_));
  }

 private:
  runtime::Node node() const { return gpu_ == none ? runtime::Node::host() : runtime::Node::gpu(gpu_); }

  void copy(const Data<T>& from, Offset offset, const Data<T>& to, int gpu) const {
    TaskGroup group(rt_);
    group.submit(devices_.copy(from, offset, to, gpu));
    group.wait();
  }

  Devices<T>& devices_;
  runtime::Runtime& rt_;
  int gpu_;
};

}  // namespace sluice
