#include "uses/extended_solver.hpp"

#include <fmt/core.h>

#include "distributed/team.hpp"

namespace sluice {
namespace {

/// Factors in single precision cannot tell a null vector from one that is merely small.
Options with_fitting_precision(Options options) {
  if (options.singular == Singular::solve) options.precision = Precision::full;
  return options;
}

}  // namespace

template <class T>
ExtendedSolver<T>::ExtendedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                                  distributed::Team* team)
    : Base(std::move(runtime), with_fitting_precision(std::move(options)), kernels, team) {
  if (options_.singular == Singular::solve) require_one_rank("solving a singular system");
}

template <class T>
void ExtendedSolver<T>::note_statistics() {
  Statistics current = (deflation_ ? deflation_->pinned() : *matrix_).statistics();
  current.analysis_steps = std::move(this->statistics_.analysis_steps);
  current.order = matrix_->order();
  current.entries = matrix_->matrix(false).pattern.entries();
  this->statistics_ = std::move(current);
}

template <class T>
void ExtendedSolver<T>::require_one_rank(const char* what) const {
  if (team_ == nullptr || team_->comm().size() == 1) return;
  throw Error(Failure::bad_input, fmt::format("{} is not supported across ranks", what));
}

template <class T>
void ExtendedSolver<T>::require_regular(const char* what) const {
  if (!deflation_) return;
  throw Error(Failure::singular, fmt::format("the matrix is singular, with rank {} of {}, so there is no {}",
                                             matrix_->order() - count(deflation_->pins()), matrix_->order(), what));
}

template <class T>
void ExtendedSolver<T>::forget_factors() {
  deflation_.reset();
  other_.reset();
}

template <class T>
void ExtendedSolver<T>::analyze(const Pattern& pattern, std::span<const T> values,
                                const std::function<void()>& release) {
  forget_factors();
  try {
    Base::analyze(pattern, values, release);
  } catch (const Error& error) {
    if (options_.singular == Singular::error || error.failure() != Failure::singular) throw;
    this->guarded([&] {  // it is structurally singular, and is analyzed once it has its pins
      this->solve_.emplace(*matrix_, arrays_, options_);
      note_statistics();
    });
  }
}

template <class T>
void ExtendedSolver<T>::factor() {
  if (options_.singular == Singular::solve || deflation_)
    throw Error(Failure::bad_input, "a matrix that may be singular is factored only together with its values");
  other_.reset();
  Base::factor();
}

template <class T>
void ExtendedSolver<T>::factor(std::span<const T> values, bool reuse_pivots) {
  other_.reset();
  if (options_.singular == Singular::solve) {
    return this->guarded([&] {
      const kernels::cpu::SingleThreadedBlas blas;
      this->analyzed();
      this->recycling_.reset();
      try {
        arrays_.with_values(values, [&](std::span<const T> given) { factor_despite_singularity(given, reuse_pivots); });
      } catch (...) {
        matrix_->give_up_factors();
        throw;
      }
      note_statistics();
    });
  }
  if (std::exchange(deflation_, nullptr)) {  // it was loaded, and the matrix itself has had no analysis
    this->guarded([&] {
      arrays_.with_values(values, [&](std::span<const T> given) { matrix_->take_values(given); });
      matrix_->analyze();
    });
  }
  Base::factor(values, reuse_pivots);
}

template <class T>
void ExtendedSolver<T>::factor_despite_singularity(std::span<const T> values, bool reuse_pivots) {
  std::unique_ptr<Deflation<T>> deflation = std::move(deflation_);
  if (deflation && reuse_pivots) {
    matrix_->take_values(values);
    if (deflation->refactor()) return void(deflation_ = std::move(deflation));
  }
  deflation = std::make_unique<Deflation<T>>(devices_, options_, matrix_->matrix(false));
  std::optional<Error> refusal;
  try {
    if (matrix_->factorer() == nullptr) {
      matrix_->take_values(values);
      matrix_->analyze();
    }
    matrix_->factor(values, reuse_pivots);
    if (matrix_->order() == 0) return;
    matrix_->confirm_factors();
  } catch (const Error& error) {
    if (error.failure() != Failure::singular && error.failure() != Failure::indefinite) throw;
    refusal = error;
    matrix_->give_up_factors();
  }
  if (deflation->search(refusal ? nullptr : &*matrix_)) {
    matrix_->give_up_factors();
    deflation_ = std::move(deflation);
  } else if (refusal) {
    throw Error(*refusal);
  }
}

template <class T>
bool ExtendedSolver<T>::refactor(const Pattern& pattern, std::span<const T> values) {
  const bool fits = this->solve_ && this->guarded([&] { return this->analyzed().follow(pattern); });
  const bool has_pivots = fits && (deflation_ || matrix_->has_factors());
  if (!fits) analyze(pattern, values);
  factor(values, has_pivots);
  return fits;
}

template <class T>
Form ExtendedSolver<T>::form() {
  if (this->on_ranks() != nullptr) return Base::form();
  return using_factors([&](FactoredMatrix<T>& factored) {
    return factored.statistics().method == "stored" ? loaded_form_ : factored.form();
  });
}

#define SLUICE_INSTANTIATE(T)                                                                                 \
  template ExtendedSolver<T>::ExtendedSolver(std::shared_ptr<runtime::Runtime>, Options, KernelFactory<T>,    \
                                             distributed::Team*);                                             \
  template void ExtendedSolver<T>::note_statistics();                                                         \
  template void ExtendedSolver<T>::require_one_rank(const char*) const;                                       \
  template void ExtendedSolver<T>::require_regular(const char*) const;                                        \
  template void ExtendedSolver<T>::forget_factors();                                                          \
  template void ExtendedSolver<T>::analyze(const Pattern&, std::span<const T>, const std::function<void()>&); \
  template void ExtendedSolver<T>::factor();                                                                  \
  template void ExtendedSolver<T>::factor(std::span<const T>, bool);                                          \
  template void ExtendedSolver<T>::factor_despite_singularity(std::span<const T>, bool);                      \
  template bool ExtendedSolver<T>::refactor(const Pattern&, std::span<const T>);                              \
  template Form ExtendedSolver<T>::form();
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
