#include "factor/devices.hpp"

namespace sluice {

template <class T>
Devices<T>::Devices(runtime::Runtime& rt, KernelFactory<T> factory)
    : rt_(rt), factory_(std::move(factory)), host_(make_host_kernels<T>(rt)) {}

template <class T>
GpuKernels<T>& Devices<T>::gpu_kernels(const TaskContext& context) {
  const std::scoped_lock lock(mutex_);
  const std::size_t slot = static_cast<std::size_t>(context.gpu()) * rt_.lanes() + context.lane();
  if (slot >= streams_.size()) streams_.resize(slot + 1);
  if (!streams_[slot]) streams_[slot] = factory_(context.stream());
  return *streams_[slot];
}

#define SLUICE_INSTANTIATE(T) template class Devices<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
