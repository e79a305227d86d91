#pragma once

#include "emulator/hardware.hpp"
#include "kernels/dense.hpp"

namespace sluice::kernels::test {

using emulator::Hardware;

/// Runs kernels on copies of host vectors, and brings back what they wrote.
template <class T>
class Bench {
 public:
  explicit Bench(Hardware hardware) : hardware_(hardware), runtime_(make_runtime(hardware, {.workers = 1})) {}

  /// Calls `body(kernels, device addresses of the vectors...)`.
  template <class Body, class... U>
  void run(Body body, std::vector<U>&... vectors) {
    const std::tuple data{runtime_->borrow(std::span(vectors))...};
    runtime::Task task{.place = runtime::Place::gpu()};
    std::apply([&](const auto&... each) { task.data = {runtime::read_write(each)...}; }, data);
    std::unique_ptr<GpuKernels<T>> kernels;
    task.cuda = [&](runtime::TaskContext& context) {
      kernels = emulator::kernel_factory<T>(hardware_)(context.stream());
      std::apply([&](const auto&... each) { body(*kernels, context[each]...); }, data);
    };
    runtime::TaskGroup group(*runtime_);
    group.submit(std::move(task));
    group.wait();
  }

  std::mt19937 random{1};

 private:
  Hardware hardware_;
  std::shared_ptr<runtime::Runtime> runtime_;
};

template <class T>
View<T> at(T* data, const Dense<T>& like) {
  return {data, like.rows, like.cols, like.stride};
}

}  // namespace sluice::kernels::test
