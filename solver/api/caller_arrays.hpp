// The caller's arrays of numbers, which lie in the host's memory or in a GPU's.
#pragma once

#include <span>

#include "core/loops.hpp"
#include "sluice/options.hpp"
#include "solve/gpu_values.hpp"

namespace sluice {

template <class T>
class CallerArrays {
 public:
  CallerArrays(Devices<T>& devices, const Options& options)
      : devices_(devices), rt_(devices.runtime()), gpu_(options.arrays_on_gpu ? 0 : none) {}

  /// A handle through which tasks may read the array, until the call that was given it returns.
  Data<T> lend(std::span<const T> array) const { return Data<T>(rt_.borrow(array, node())); }
  /// The same for an array that they write. It has their results once their group has ended.
  Data<T> lend_to_fill(std::span<T> array) const { return rt_.borrow(array, node()); }

  bool lie_on_gpu() const { return gpu_ != none; }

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

  /// A copy of part of the data, made where the arrays lie.
  Data<T> part_of(const Data<T>& whole, Offset offset, Offset size) const {
    Data<T> part = devices_.create(size);
    copy(whole, offset, part, gpu_);
    return part;
  }

  /// These three work where the arrays lie.
  void conjugate(std::span<T> array) const {
    if (lie_on_gpu()) return conjugate_on_gpu(devices_, lend_to_fill(array));
    for_each_index(rt_, std::ssize(array), [&](Offset i) { array[i] = kernels::conjugate(array[i]); });
  }
  void conjugate(const Data<T>& data) const {
    lie_on_gpu() ? conjugate_on_gpu(devices_, data)
                 : conjugate(runtime::acquire(data, runtime::Mode::read_write).span());
  }
  /// The place of the first number that is not finite, or `none`.
  Offset first_not_finite(const Data<T>& data) const {
    if (lie_on_gpu() && is_finite_on_gpu(devices_, data)) return none;
    const auto v = runtime::acquire(data);
    return first_where(rt_, std::ssize(v), [&](Offset i) { return !kernels::is_finite(v[i]); });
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
