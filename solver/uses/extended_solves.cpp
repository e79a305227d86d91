// The solves and estimates of `ExtendedSolver`.
#include "supernodes/host_factors.hpp"
#include "supernodes/substitution.hpp"
#include "uses/apply.hpp"
#include "uses/chosen_rows.hpp"
#include "uses/extended_solver.hpp"
#include "uses/strided.hpp"

namespace sluice {
namespace {

template <class T>
bool is_conjugated(Operation operation) {
  return is_complex<T> && operation == Operation::adjoint;
}

}  // namespace

template <class T>
void ExtendedSolver<T>::solve_packed(const SolveOptions& settings, std::span<T> x, Accuracy& accuracy) {
  deflation_ ? deflation_->solve(settings, x, accuracy) : solve_in_place(*matrix_, options_, settings, x, accuracy);
}

template <class T>
Accuracy ExtendedSolver<T>::solve(std::span<const T> b, std::span<T> x, const SolveOptions& settings) {
  if (!deflation_ && !settings.tolerance && !settings.most_steps && settings.b_stride == 0 && settings.x_stride == 0)
    return Base::solve(b, x, settings.operation);
  accuracy_ = {};
  return using_factors([&](FactoredMatrix<T>& factored) {
    validate(settings);
    StridedVectors<T>(arrays_, factored.order(), b, x, settings)
        .through_host(is_conjugated<T>(settings.operation),
                      [&](std::span<T> columns) { solve_packed(settings, columns, accuracy_); });
    return accuracy_;
  });
}

template <class T>
void ExtendedSolver<T>::apply(std::span<const T> b, std::span<T> x, const SolveOptions& settings) {
  using_factors([&](FactoredMatrix<T>& factored) {
    const bool transposed = settings.operation != Operation::plain;
    const StridedVectors<T> vectors(arrays_, factored.order(), b, x, settings);
    if (factored.order() == 0) return true;
    System<T> system = factored.system(false);
    system.transposed = transposed;  // only the factors are used, so the matrix need not be transposed
    if (vectors.is_packed() && !deflation_ && !is_conjugated<T>(settings.operation))
      return apply_factors(system, arrays_, b, x), true;
    vectors.through_host(is_conjugated<T>(settings.operation), [&](std::span<T> columns) {
      deflation_ ? deflation_->apply(transposed, columns) : apply_in_place(system, columns);
    });
    return true;
  });
}

template <class T>
Accuracy ExtendedSolver<T>::solve_rows(const SparseColumns<T>& b, Indices rows, std::span<T> x,
                                       const SolveOptions& settings) {
  accuracy_ = {};
  return using_factors([&](FactoredMatrix<T>& factored) {
    require_one_rank("a solve for chosen rows");
    validate(settings);
    if (settings.b_stride != 0 || settings.x_stride != 0)
      throw Error(Failure::bad_input, "a solve for chosen rows takes no leading dimensions");
    const ChosenRows<T> job(factored.order(), b, rows, x, is_conjugated<T>(settings.operation), options_.index_base);
    const double tolerance = settings.tolerance.value_or(options_.tolerance.value_or(default_tolerance<T>));
    if (job.empty()) return accuracy_;
    const auto prune = [&](Factorer<T>& factorer) {
      return job.solve_pruned(factorer, settings.operation != Operation::plain, tolerance, accuracy_);
    };
    Pruning outcome = deflation_ ? Pruning::unsuited : prune(*factored.factorer());
    if (outcome == Pruning::inaccurate && !settings.most_steps && job.outweighs(factored.statistics())) {
      try {
        outcome = sluice::guarded([&] { return prune(other_factors(Form::automatic, true)); });
      } catch (const Error& error) {
        if (error.failure() != Failure::out_of_memory && error.failure() != Failure::singular) throw;
      }
    }
    if (outcome == Pruning::done) return accuracy_;
    job.solve_whole([&](std::span<T> columns, Accuracy& own) { solve_packed(settings, columns, own); }, accuracy_);
    return accuracy_;
  });
}

template <class T>
void ExtendedSolver<T>::solve_half(std::span<const T> b, std::span<T> x, Operation operation) {
  using_factors([&](FactoredMatrix<T>& factored) {
    const Index n = factored.order();
    const bool conjugated = is_complex<T> && operation == Operation::transpose;
    StridedVectors<T>(arrays_, n, b, x, {}).through_host(conjugated, [&](std::span<T> columns) {
      const SharedSupernodes<T> factors = definite_factors();
      const View<T> all = packed(columns.data(), n, static_cast<Index>(columns.size() / n));
      share_columns(*runtime_, all.cols, [&](Index begin, Index end) {
        solve_half_with<T>(*factors, all.col_range(begin, end), all.col_range(begin, end),
                           operation != Operation::plain);
      });
    });
    return true;
  });
}

template <class T>
double ExtendedSolver<T>::condition_estimate() {
  return deflation_ ? HUGE_VAL : Base::condition_estimate();
}

template <class T>
double ExtendedSolver<T>::solution_condition(std::span<const T> b, std::span<const T> x, Operation operation) {
  require_regular("condition number of a solution");
  return Base::solution_condition(b, x, operation);
}

template <class T>
double ExtendedSolver<T>::forward_error_bound(std::span<const T> b, std::span<const T> x) {
  require_regular("bound on the forward error");
  return Base::forward_error_bound(b, x);
}

template <class T>
Determinant<T> ExtendedSolver<T>::determinant() {
  return deflation_ ? Determinant<T>{0, -HUGE_VAL} : Base::determinant();
}

#define SLUICE_INSTANTIATE(T)                                                                               \
  template void ExtendedSolver<T>::solve_packed(const SolveOptions&, std::span<T>, Accuracy&);              \
  template Accuracy ExtendedSolver<T>::solve(std::span<const T>, std::span<T>, const SolveOptions&);        \
  template void ExtendedSolver<T>::apply(std::span<const T>, std::span<T>, const SolveOptions&);            \
  template Accuracy ExtendedSolver<T>::solve_rows(const SparseColumns<T>&, Indices, std::span<T>,           \
                                                  const SolveOptions&);                                     \
  template void ExtendedSolver<T>::solve_half(std::span<const T>, std::span<T>, Operation);                 \
  template double ExtendedSolver<T>::condition_estimate();                                                  \
  template double ExtendedSolver<T>::solution_condition(std::span<const T>, std::span<const T>, Operation); \
  template double ExtendedSolver<T>::forward_error_bound(std::span<const T>, std::span<const T>);           \
  template Determinant<T> ExtendedSolver<T>::determinant();
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
