// The public class.
#include "sluice/schur.hpp"

#include "api/guarded.hpp"
#include "api/settings.hpp"
#include "distributed/team.hpp"
#include "sluice/kernels/blas.hpp"
#include "uses/schur_complement.hpp"

namespace sluice {

template <class T>
class Schur<T>::Implementation {
 public:
  Implementation(std::shared_ptr<runtime::Runtime> runtime, Options options, distributed::Team* team)
      : runtime_(std::move(runtime)),
        options_(validated(std::move(options))),
        devices_(*runtime_, kernels::make_cuda_kernels<T>),
        team_(team) {
    if (options_.arrays_on_gpu) throw Error(Failure::bad_input, "a Schur complement takes its arrays from the host");
  }

  void analyze(const Pattern& pattern, std::span<const T> values, Indices keep) {
    complement_.reset();
    statistics = {};
    run([&] { complement_.emplace(devices_, team_, options_, pattern, values, keep); });
  }

  /// Does the work of a public call, and notes its figures.
  template <class Work>
  void run(Work work) {
    guarded([&] {
      const runtime::Scope scope(*runtime_, options_.interrupted);
      const kernels::cpu::SingleThreadedBlas blas;
      accuracy = {};
      work();
      statistics = analyzed().statistics();
    });
  }

  SchurComplement<T>& analyzed() {
    if (!complement_) throw Error(Failure::bad_input, "no matrix has been analyzed: call analyze first");
    return *complement_;
  }

  Accuracy accuracy;
  Statistics statistics;

 private:
  std::shared_ptr<runtime::Runtime> runtime_;
  const Options options_;
  Devices<T> devices_;
  distributed::Team* team_;
  std::optional<SchurComplement<T>> complement_;
};

template <class T>
Schur<T>::Schur(Options options)
    : Schur(guarded([&] { return std::make_shared<runtime::Runtime>(runtime_config(validated(options))); }), options) {}

template <class T>
Schur<T>::Schur(std::shared_ptr<runtime::Runtime> runtime, Options options) {
  if (!runtime) throw Error(Failure::bad_input, "the runtime is null");
  implementation_ =
      guarded([&] { return std::make_unique<Implementation>(std::move(runtime), std::move(options), nullptr); });
}

template <class T>
Schur<T>::Schur(RankPool& pool, Options options) {
  distributed::Team& team = *pool.team_;
  if (team.comm().rank() != distributed::leader) throw Error(Failure::bad_input, "only rank 0 of a pool has solvers");
  implementation_ =
      guarded([&] { return std::make_unique<Implementation>(team.runtime(), std::move(options), &team); });
}

template <class T>
Schur<T>::Schur(Schur&&) noexcept = default;
template <class T>
Schur<T>& Schur<T>::operator=(Schur&&) noexcept = default;
template <class T>
Schur<T>::~Schur() = default;

template <class T>
void Schur<T>::analyze(const Pattern& pattern, std::span<const T> values, Indices keep) {
  implementation_->analyze(pattern, values, keep);
}

template <class T>
void Schur<T>::factor(std::span<const T> values) {
  Implementation& own = *implementation_;
  own.run([&] { own.analyzed().factor(values, own.accuracy); });
}

template <class T>
std::span<const T> Schur<T>::matrix() const {
  return implementation_->analyzed().matrix();
}

template <class T>
Accuracy Schur<T>::condense(std::span<const T> b, std::span<T> g) {
  Implementation& own = *implementation_;
  own.run([&] { own.analyzed().condense(b, g, own.accuracy); });
  return own.accuracy;
}

template <class T>
Accuracy Schur<T>::expand(std::span<const T> b, std::span<const T> kept_x, std::span<T> x) {
  Implementation& own = *implementation_;
  own.run([&] { own.analyzed().expand(b, kept_x, x, own.accuracy); });
  return own.accuracy;
}

template <class T>
const Accuracy& Schur<T>::accuracy() const {
  return implementation_->accuracy;
}

template <class T>
const Statistics& Schur<T>::statistics() const {
  return implementation_->statistics;
}

#define SLUICE_INSTANTIATE(T) template class Schur<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
