#include "factor/devices.hpp"

#include "core/machine_model.hpp"

namespace sluice {

template <class T>
Devices<T>::Devices(runtime::Runtime& rt, KernelFactory<T> factory)
    : rt_(rt), factory_(factory), host_(make_host_kernels<T>(rt)) {}

template <class T>
void Devices<T>::start_gpus(Offset entries) {
  constexpr Index order = 128;
  rt_.start_gpus();
  if (entries < model::entries_that_hide_cublas_start || warm_up_) return;
  const Data<T> room = create(2 * square(order));
  Task task{.name = "warm up", .data = {scratch(room)}, .place = place_of(0)};
  try {
    warm_up_.emplace(rt_).submit(with_gpu_body(std::move(task), [room](TaskContext& c, GpuKernels<T>& kernels) {
      const View<T> a = packed(c[room], order, order);
      kernels.subtract_product(a, a, packed(c[room] + square(order), order, order));
    }));
  } catch (const runtime::Error&) {
    return;  // there is no GPU after all, which the plan will find too
  }
}

template <class T>
Task Devices<T>::copy(const Data<T>& from, Offset offset, const Data<T>& to, int gpu) {
  return with_body({.name = "copy", .data = {read(from), write(to)}, .place = place_of(gpu)},
                   [=](TaskContext& c, TileKernels<T>& kernels) {
                     constexpr Offset longest_view = 1 << 30;
                     const auto size = static_cast<Offset>(to.size());
                     for (Offset done = 0; done < size; done += longest_view) {
                       const auto length = static_cast<Index>(std::min(longest_view, size - done));
                       kernels.copy(packed(c[from] + offset + done, length, 1), packed(c[to] + done, length, 1),
                                    nullptr);
                     }
                   });
}

template <class T>
GpuKernels<T>& Devices<T>::gpu_kernels(const TaskContext& context) {
  const std::scoped_lock lock(mutex_);
  const std::size_t slot = static_cast<std::size_t>(context.gpu()) * rt_.lanes() + context.lane();
  if (slot >= streams_.size()) streams_.resize(slot + 1);
  if (!streams_[slot]) streams_[slot] = factory_.make(context.stream());
  return *streams_[slot];
}

template <class T>
Devices<Single<T>>& Devices<T>::single() {
  if (!single_) single_ = std::make_unique<Devices<Single<T>>>(rt_, KernelFactory<Single<T>>(factory_.make_single));
  return *single_;
}

#define SLUICE_INSTANTIATE(T) template class Devices<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
