#include "api/checked_solver.hpp"

#include <fmt/core.h>

#include <numeric>

#include "api/guarded.hpp"
#include "api/settings.hpp"
#include "api/touch_ahead.hpp"
#include "core/stopwatch.hpp"
#include "distributed/distribute.hpp"
#include "sluice/kernels/blas.hpp"
#include "spread/spread_analysis.hpp"

namespace sluice {
namespace {

using kernels::cpu::SingleThreadedBlas;

template <class T>
bool overlap_partly(std::span<const T> a, std::span<const T> b) {
  const std::less<const T*> before;
  return a.data() != b.data() && before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

void check_lengths(std::size_t b, std::size_t x, std::size_t order) {
  if (order == 0 ? b != 0 : b % order != 0) {
    throw Error(Failure::bad_input, fmt::format("b has {} entries, which is no multiple of the order {}", b, order));
  }
  if (x != b) throw Error(Failure::bad_input, fmt::format("x has {} entries, but b has {}", x, b));
}

}  // namespace

template <class T>
CheckedSolver<T>::CheckedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                                distributed::Team* team)
    : runtime_(std::move(runtime)),
      options_(validated(std::move(options))),
      devices_(*runtime_, kernels),
      arrays_(devices_, options_),
      team_(team) {}

template <class T>
void CheckedSolver<T>::forget_matrix() {
  solve_.reset();
  matrix_.reset();
  recycling_.reset();
  statistics_ = {};
}

template <class T>
void CheckedSolver<T>::adopt(spread::Outline outline) {
  guarded([&] {
    matrix_.emplace(devices_, *team_, options_, std::move(outline));
    solve_.emplace(*matrix_, arrays_, options_);
    statistics_ = matrix_->statistics();
  });
}

template <class T>
void CheckedSolver<T>::analyze(const Pattern& pattern, std::span<const T> values,
                               const std::function<void()>& release) {
  forget_matrix();
  Stopwatch clock;
  guarded([&] {
    if (starts_gpus_early(*runtime_, options_, std::ssize(values))) {
      distributed::start_gpus(team_, devices_, std::ssize(values));
    }
    auto recycling = std::make_unique<ArrayRecycling>(*runtime_);
    arrays_.with_values(values,
                        [&](std::span<const T> given) { matrix_.emplace(devices_, team_, options_, pattern, given); });
    if (release) release();
    matrix_->analyze();
    solve_.emplace(*matrix_, arrays_, options_);
    statistics_ = matrix_->statistics();
    std::vector<TimedStep>& steps = statistics_.analysis_steps;
    const auto add = [](double seconds, const TimedStep& step) { return seconds + step.seconds; };
    steps.insert(steps.begin(), {"import", clock.lap() - std::accumulate(steps.begin(), steps.end(), 0.0, add)});
    if (statistics_.method == "column") recycling_ = std::move(recycling);
  });
}

template <class T>
template <class Factor>
void CheckedSolver<T>::factor_by(Factor factor) {
  guarded([&] {
    const SingleThreadedBlas blas;
    const std::unique_ptr<ArrayRecycling> recycling = std::move(recycling_);
    std::optional<TouchAhead> touching;
    // The rest of the forecast is for the values and a solve's vectors, which are not recycled.
    if (recycling) touching.emplace(*runtime_, statistics_.forecast.peak_host_bytes * 2 / 3);
    try {
      factor(solve_ ? *matrix_ : analyzed());
    } catch (...) {
      if (solve_) update_statistics();
      throw;
    }
    update_statistics();
    if (recycling) solve_->reserve_for_one_column();  // from the pages that the pivoting has left
  });
}

template <class T>
void CheckedSolver<T>::factor(std::span<const T> values, bool reuse_pivots) {
  factor_by([&](FactoredMatrix<T>& matrix) {
    matrix.bring_home();
    if (!arrays_.lie_on_gpu() || values.empty() || !matrix.factor_from_gpu(arrays_.lend(values), reuse_pivots))
      arrays_.with_values(values, [&](std::span<const T> given) { matrix.factor(given, reuse_pivots); });
  });
}

template <class T>
void CheckedSolver<T>::factor() {
  factor_by([&](FactoredMatrix<T>& /*matrix*/) { analyzed().factor_and_leave(); });
}

template <class T>
bool CheckedSolver<T>::factor_blocks(bool reuse_pivots) {
  if (!solve_ || matrix_->on_ranks() == nullptr) return false;
  factor_by([&](FactoredMatrix<T>& matrix) { matrix.factor_blocks(reuse_pivots); });
  return matrix_->has_factors();
}

template <class T>
template <class Call>
auto CheckedSolver<T>::with_factors(Call call) {
  return guarded([&] {
    const SingleThreadedBlas blas;
    const int before = (on_ranks() != nullptr ? *matrix_ : factored()).replacements();
    try {
      const auto result = call();
      if (matrix_->replacements() != before) update_statistics();
      return result;
    } catch (...) {
      update_statistics();
      throw;
    }
  });
}

template <class T>
distributed::Distributed<T>* CheckedSolver<T>::on_ranks() const {
  return solve_ && matrix_->has_factors() ? matrix_->on_ranks() : nullptr;
}

template <class T>
distributed::Distributed<T>* CheckedSolver<T>::confirmed_on_ranks() {
  if (on_ranks() == nullptr || !(matrix_->is_confirmed() || on_ranks()->confirm())) confirmed();
  return on_ranks();
}

template <class T>
std::optional<Accuracy> CheckedSolver<T>::solve_on_ranks(const T* b, T* x, Index columns, Operation operation) {
  using distributed::Origin;
  return on_ranks()->solve_and_check(b != nullptr ? Origin::on_leader : Origin::in_blocks, b, x, columns, operation,
                                     {options_.tolerance.value_or(default_tolerance<T>), matrix_->has_last_factors()});
}

template <class T>
Accuracy CheckedSolver<T>::solve(std::span<const T> b, std::span<T> x, Operation operation) {
  accuracy_ = {};
  return with_factors([&] {
    check_lengths(b.size(), x.size(), matrix_->order());
    if (overlap_partly<T>(b, x)) throw Error(Failure::bad_input, "x overlaps b without being the same array");
    if (b.empty()) return accuracy_;
    if (on_ranks() != nullptr && !arrays_.lie_on_gpu()) {
      const auto reached =
          solve_on_ranks(b.data(), x.data(), static_cast<Index>(b.size() / matrix_->order()), operation);
      if (reached) return accuracy_ = *reached;
    }
    matrix_->bring_home();
    solve_.value().solve(b, x, operation, accuracy_);
    return accuracy_;
  });
}

template <class T>
std::optional<Accuracy> CheckedSolver<T>::solve_blocks(Index columns, Operation operation) {
  if (on_ranks() == nullptr) return std::nullopt;
  return with_factors([&] { return solve_on_ranks(nullptr, nullptr, columns, operation); });
}

template <class T>
bool CheckedSolver<T>::apply_to_blocks(Index columns, Operation operation) {
  return on_ranks() != nullptr && with_factors([&] {
           return on_ranks()->apply(distributed::Origin::in_blocks, nullptr, nullptr, columns, operation), true;
         });
}

template <class T>
double CheckedSolver<T>::estimate(Estimate what, std::span<const T> b, std::span<const T> x, Operation operation) {
  return arrays_.with_values(b, [&](std::span<const T> sides) {
    return arrays_.with_values(x, [&](std::span<const T> solution) {
      if (auto* const ranks = confirmed_on_ranks())
        return ranks->estimate(what, sides.data(), solution.data(), static_cast<Index>(b.size() / matrix_->order()),
                               operation);
      return sluice::estimate<T>(what, matrix_->system(operation != Operation::plain), sides, solution);
    });
  });
}

template <class T>
double CheckedSolver<T>::condition_estimate() {
  return with_factors(
      [&] { return matrix_->order() == 0 ? 1 : estimate(Estimate::condition, {}, {}, Operation::plain); });
}

template <class T>
double CheckedSolver<T>::solution_condition(std::span<const T> b, std::span<const T> x, Operation operation) {
  return with_factors([&] {
    check_lengths(b.size(), x.size(), matrix_->order());
    return b.empty() ? 1 : estimate(Estimate::solution_condition, b, x, operation);
  });
}

template <class T>
double CheckedSolver<T>::forward_error_bound(std::span<const T> b, std::span<const T> x) {
  return with_factors([&] {
    const std::size_t order = matrix_->order();
    check_lengths(b.size(), x.size(), order);
    if (b.size() != order) throw Error(Failure::bad_input, "a forward error bound is for one right-hand side");
    return order == 0 ? 0 : estimate(Estimate::forward_error, b, x, Operation::plain);
  });
}

template <class T>
Determinant<T> CheckedSolver<T>::determinant() {
  return with_factors([&] {
    if (matrix_->order() == 0) return Determinant<T>{};
    auto* const ranks = confirmed_on_ranks();
    return ranks != nullptr ? ranks->determinant() : matrix_->system(false).factors.determinant();
  });
}

template <class T>
Form CheckedSolver<T>::form() {
  return with_factors([&] { return matrix_->form(); });
}

template <class T>
Inertia CheckedSolver<T>::inertia() {
  return guarded([&] {
    const SingleThreadedBlas blas;
    if (on_ranks() != nullptr && matrix_->symmetry() == Symmetry::hermitian && on_ranks()->trust_signs()) {
      const Offset negative = on_ranks()->signs().negative;
      return Inertia{matrix_->order() - negative, negative, 0};
    }
    return (matrix_ ? *matrix_ : analyzed()).inertia();
  });
}

template <class T>
Inertia CheckedSolver<T>::pivot_signs() {
  return with_factors([&] { return factored().pivot_signs(); });
}

template <class T>
std::vector<float> CheckedSolver<T>::factor_density(int cells) {
  return guarded([&] {
    if (cells < 1 || cells > 1 << 14) throw Error(Failure::bad_input, "a picture has from 1 to 16384 cells a side");
    return analyzed().order() == 0 ? std::vector<float>(square(cells)) : analyzed().density(cells);
  });
}

template <class T>
FactoredMatrix<T>& CheckedSolver<T>::analyzed() {
  if (!solve_) throw Error(Failure::bad_input, "no matrix has been analyzed: call analyze first");
  matrix_->bring_home();
  return *matrix_;
}

template <class T>
FactoredMatrix<T>& CheckedSolver<T>::factored() {
  if (!analyzed().has_factors()) throw Error(Failure::bad_input, "the matrix has no factors: call factor first");
  return analyzed();
}

template <class T>
FactoredMatrix<T>& CheckedSolver<T>::confirmed() {
  factored().confirm_factors();
  return factored();
}

/// The steps stay those of `analyze`: planning again counts in the phase that needed it.
template <class T>
void CheckedSolver<T>::update_statistics() {
  Statistics current = matrix_->statistics();
  current.analysis_steps = std::move(statistics_.analysis_steps);
  statistics_ = std::move(current);
}

#define SLUICE_INSTANTIATE(T) template class CheckedSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
