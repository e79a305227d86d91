// The public class, which hides every other header from its users.
#include "api/block_solver.hpp"
#include "api/settings.hpp"
#include "distributed/team.hpp"
#include "sluice/distributed.hpp"

namespace sluice {
namespace {

/// A base, so that it is made before the solver.
struct OwnTeam {
  OwnTeam(std::unique_ptr<runtime::Transport> links, const Options& options)
      : transport(std::move(links)), team(*transport, runtime_config(options)) {}

  std::unique_ptr<runtime::Transport> transport;
  distributed::Team team;
};

}  // namespace

template <class T>
class DistributedSolver<T>::Implementation : OwnTeam, public BlockSolver<T> {
 public:
  Implementation(std::unique_ptr<runtime::Transport> links, const Options& options)
      : OwnTeam(std::move(links), options), BlockSolver<T>(team, options, kernels::make_cuda_kernels<T>) {}
};

template <class T>
DistributedSolver<T>::DistributedSolver(const std::function<std::unique_ptr<runtime::Transport>()>& connect,
                                        Options options)
    : implementation_(guarded([&] { return std::make_unique<Implementation>(connect(), options); })) {}

template <class T>
DistributedSolver<T>::DistributedSolver(DistributedSolver&&) noexcept = default;
template <class T>
DistributedSolver<T>& DistributedSolver<T>::operator=(DistributedSolver&&) noexcept = default;
template <class T>
DistributedSolver<T>::~DistributedSolver() = default;

template <class T>
void DistributedSolver<T>::analyze(std::int64_t order, Indices starts, Indices cols, std::span<const T> values,
                                   Pattern::Symmetry symmetry) {
  guarded([&] { implementation_->analyze(order, starts, cols, values, symmetry); });
}

template <class T>
void DistributedSolver<T>::factor(std::span<const T> values) {
  guarded([&] { implementation_->factor(values, false); });
}

template <class T>
void DistributedSolver<T>::refactor(std::span<const T> values) {
  guarded([&] { implementation_->factor(values, true); });
}

template <class T>
Accuracy DistributedSolver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  return guarded([&] { return implementation_->solve(b, x, operation); });
}

template <class T>
void DistributedSolver<T>::apply(std::span<const T> b, std::span<T> x, Operation operation) {
  guarded([&] { implementation_->apply(b, x, operation); });
}

template <class T>
void DistributedSolver<T>::save(const std::string& path) {
  guarded([&] { implementation_->save(path); });
}

template <class T>
std::vector<T> DistributedSolver<T>::schur(Indices keep) {
  return guarded([&] { return implementation_->schur(keep); });
}

template <class T>
double DistributedSolver<T>::condition_estimate() {
  return guarded([&] { return implementation_->condition_estimate(); });
}

template <class T>
Determinant<T> DistributedSolver<T>::determinant() {
  return guarded([&] { return implementation_->determinant(); });
}

template <class T>
Form DistributedSolver<T>::form() {
  return guarded([&] { return implementation_->form(); });
}

template <class T>
Inertia DistributedSolver<T>::inertia() {
  return guarded([&] { return implementation_->inertia(); });
}

template <class T>
const Accuracy& DistributedSolver<T>::accuracy() const {
  return implementation_->accuracy();
}

template <class T>
const Statistics& DistributedSolver<T>::statistics() const {
  return implementation_->statistics();
}

#define SLUICE_INSTANTIATE(T) template class DistributedSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
