// Work on numbers that the caller has on the first GPU. Only flags come back to the host.
#pragma once

#include "factor/devices.hpp"

namespace sluice {

/// The handles of `kernels::Sources`. Empty ones keep the order.
struct SourceHandles {
  Data<const Offset> places{};
  Data<const Offset> starts{};

  kernels::Sources in(const TaskContext& c) const { return {c[places], c[starts]}; }
};

/// Runs `body(context, kernels, finding)` on the first GPU, and returns the one `Finding` that it has written.
template <class Finding, class T, class Body>
Finding find_on_gpu(Devices<T>& devices, const char* name, std::vector<runtime::Access> data, Body body) {
  const Data<Finding> finding = devices.template create<Finding>(1);
  data.push_back(write(finding));
  TaskGroup group(devices.runtime());
  group.submit(devices.with_gpu_body({.name = name, .data = std::move(data), .place = place_of(0)},
                                     [&](TaskContext& c, GpuKernels<T>& kernels) { body(c, kernels, c[finding]); }));
  group.wait();
  return runtime::acquire(finding)[0];
}

/// Fills `to`, and returns whether all its values are finite.
template <class T>
bool gather_on_gpu(Devices<T>& devices, const SourceHandles& sources, const Data<T>& from, const Data<T>& to) {
  return !find_on_gpu<Index>(devices, "gather", {read(sources.places), read(sources.starts), read(from), write(to)},
                             [&](TaskContext& c, GpuKernels<T>& kernels, Index* not_finite) {
                               kernels.gather(sources.in(c), c[from], false, c[to], to.size(), not_finite);
                             });
}

template <class T>
bool is_finite_on_gpu(Devices<T>& devices, const Data<T>& numbers) {
  return !find_on_gpu<Index>(devices, "test finite", {read(numbers)},
                             [&](TaskContext& c, GpuKernels<T>& kernels, Index* not_finite) {
                               kernels.gather({}, c[numbers], false, nullptr, numbers.size(), not_finite);
                             });
}

template <class T>
void conjugate_on_gpu(Devices<T>& devices, const Data<T>& numbers) {
  find_on_gpu<Index>(devices, "conjugate", {read_write(numbers)},
                     [&](TaskContext& c, GpuKernels<T>& kernels, Index* not_finite) {
                       kernels.gather({}, c[numbers], true, c[numbers], numbers.size(), not_finite);
                     });
}

}  // namespace sluice
