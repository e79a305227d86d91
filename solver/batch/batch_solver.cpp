// The public class.
#include "api/settings.hpp"
#include "batch/checked_batch.hpp"

namespace sluice {

template <class T>
class BatchSolver<T>::Implementation : public CheckedBatch<T> {
 public:
  using CheckedBatch<T>::CheckedBatch;
};

template <class T>
BatchSolver<T>::BatchSolver(Options options)
    : BatchSolver(guarded([&] { return std::make_shared<runtime::Runtime>(runtime_config(validated(options))); }),
                  options) {}

template <class T>
BatchSolver<T>::BatchSolver(std::shared_ptr<runtime::Runtime> runtime, Options options) {
  if (!runtime) throw Error(Failure::bad_input, "the runtime is null");
  implementation_ = guarded([&] {
    return std::make_unique<Implementation>(std::move(runtime), std::move(options), kernels::make_cuda_kernels<T>);
  });
}

template <class T>
BatchSolver<T>::BatchSolver(BatchSolver&&) noexcept = default;
template <class T>
BatchSolver<T>& BatchSolver<T>::operator=(BatchSolver&&) noexcept = default;
template <class T>
BatchSolver<T>::~BatchSolver() = default;

template <class T>
void BatchSolver<T>::analyze(const Pattern& pattern) {
  implementation_->analyze(pattern);
}

template <class T>
std::int64_t BatchSolver<T>::factor(std::span<const T> values) {
  return implementation_->factor(values);
}

template <class T>
std::int64_t BatchSolver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  return implementation_->solve(b, x, operation);
}

template <class T>
std::span<const Outcome> BatchSolver<T>::outcomes() const {
  return implementation_->outcomes();
}

template <class T>
const Accuracy& BatchSolver<T>::accuracy() const {
  return implementation_->accuracy();
}

template <class T>
const Statistics& BatchSolver<T>::statistics() const {
  return implementation_->statistics();
}

#define SLUICE_INSTANTIATE(T) template class BatchSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
