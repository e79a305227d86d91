#include "api/ladder.hpp"

#include <climits>

#include "api/guarded.hpp"

namespace sluice {
namespace {

constexpr int most_weighings = 3;

/// Of a column that has no solution yet.
constexpr Verdict unsolved{{.componentwise = NAN}, HUGE_VAL, false};

void raise_steps(int& most, int steps) { most = std::max(most, steps); }

}  // namespace

template <class T>
Ladder<T>::Ladder(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, double tolerance)
    : matrix_(matrix), arrays_(arrays), tolerance_(tolerance), target_(std::min(refinement_target<T>, tolerance)) {}

template <class T>
std::span<const Verdict> Ladder<T>::climb(const Data<T>& b, std::span<T> x, bool transposed, Accuracy& accuracy,
                                          TaskGroup& deliveries) {
  Climb state{b, x, transposed, accuracy, deliveries};
  climb_ = &state;
  shortage_.reset();
  verdicts_.assign(x.size() / matrix_.order(), unsolved);
  refine();
  return ascend();
}

template <class T>
std::span<const Verdict> Ladder<T>::climb_at_once(std::span<const T> b, std::span<T> x, bool transposed,
                                                  Accuracy& accuracy) {
  shortage_.reset();
  const ResidualNorms norms = immediate_.solve(matrix_.system(transposed), b, x, target_);
  raise_steps(accuracy.refinement_steps, immediate_.steps());
  verdicts_.assign(1, {norms, norms.componentwise, norms.step > 0 && matrix_.probe().is_ill_conditioned});
  if (!misses(Aim::target, verdicts_[0]) && !misses(Aim::moderate, verdicts_[0])) return verdicts_;
  const Data<T> sides = kept_b();
  TaskGroup deliveries(matrix_.matrix(false).runtime);
  Climb state{sides, x, transposed, accuracy, deliveries};
  climb_ = &state;
  ascend();
  deliveries.wait();
  return verdicts_;
}

template <class T>
std::span<const Verdict> Ladder<T>::ascend() {
  // Whenever a rung has made new factors, the climb starts over with `refine`.
  static constexpr Rung rungs[] = {
      {Aim::tolerance, &Ladder::refine_beside_null_space},
      {Aim::target, &Ladder::refine_failing_rows},
      {Aim::target, &Ladder::gmres<cheap_gmres_steps>},
      {Aim::target, &Ladder::factor_again<Remedy::full_precision>},
      {Aim::target, &Ladder::factor_again<Remedy::strict_if_cheap>},
      {Aim::target, &Ladder::gmres<INT_MAX>},
      {Aim::moderate, &Ladder::replace_a_vanishing_pivot},
      {Aim::tolerance, &Ladder::factor_for_this_solution},
      {Aim::tolerance, &Ladder::factor_again<Remedy::strict>},
      {Aim::tolerance, &Ladder::factor_again<Remedy::reordered>},
      {Aim::tolerance, &Ladder::relax},
  };
  const auto is_bad_input = [](const Verdict& verdict) { return !std::isfinite(verdict.norms.b); };
  if (std::ranges::any_of(verdicts_, is_bad_input)) return verdicts_;
  for (const Rung* rung = rungs; rung != std::end(rungs);) {
    const Next next = first_short_of(rung->aim) == none ? Next::rung : take(rung->step);
    if (next == Next::start) take(&Ladder::refine);
    rung = next == Next::start ? rungs : rung + 1;
  }
  return verdicts_;
}

/// A rung that runs out of memory has failed, and no more: x still holds the best solutions.
template <class T>
auto Ladder<T>::take(Next (Ladder::*step)()) -> Next {
  climb_->deliveries.wait();
  try {
    return guarded([&] { return (this->*step)(); });
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory) throw;
    shortage_ = error;
    return Next::rung;
  }
}

template <class T>
bool Ladder<T>::misses(Aim aim, const Verdict& verdict) const {
  if (aim == Aim::moderate) return is_dominated<T>(verdict.norms);
  if (aim == Aim::target) return verdict.error > (verdict.is_sensitive ? tolerance_ : target_);
  // No factorization gets below the errors that refinement aims at, however small the tolerance.
  return verdict.error > std::max(tolerance_, refinement_target<T>);
}

template <class T>
Index Ladder<T>::first_short_of(Aim aim, Index from) const {
  for (Index j = from; j < count(verdicts_); ++j) {
    if (misses(aim, verdicts_[j])) return j;
  }
  return none;
}

template <class T>
System<T> Ladder<T>::system() {
  return climb_->weighted ? climb_->weighted->system(false) : matrix_.system(climb_->transposed);
}

template <class T>
std::span<T> Ladder<T>::column(Index j) const {
  return climb_->x.subspan(Offset{j} * matrix_.order(), matrix_.order());
}

template <class T>
template <class Use>
auto Ladder<T>::on_host(Index j, Use use) {
  const auto b = runtime::acquire(climb_->b);
  BestSolution<T> best{
      b.span().subspan(Offset{j} * matrix_.order(), matrix_.order()),
      arrays_.with_values(column(j), [](std::span<const T> x) { return Array<T>(x.begin(), x.end()); }),
      verdicts_[j].norms};
  auto result = use(best);
  if (best.norms.componentwise < verdicts_[j].norms.componentwise) {
    arrays_.change(column(j), [&](std::span<T> x) { std::ranges::copy(best.x, x.begin()); });
    verdicts_[j] = {best.norms, best.norms.componentwise, verdicts_[j].is_sensitive};
  }
  return result;
}

/// Solves afresh and refines, on the devices that hold the factors.
template <class T>
auto Ladder<T>::refine() -> Next {
  const System<T> present = system();
  if (vectors_.columns() != count(verdicts_)) vectors_ = RefinementVectors<T>(present, count(verdicts_));
  TaskGroup& deliveries = climb_->deliveries;
  Data<T> previewed;
  Preview<T> preview;
  if (present.gpu != none && count(verdicts_) == 1 && std::isnan(verdicts_[0].norms.componentwise)) {
    preview = [&](const Data<T>& x) {
      deliveries.wait();
      arrays_.start_filling(deliveries, column(0), previewed = x, 0, present.gpu);
    };
  }
  const auto deliver = [&](Index j, const Data<T>& found, Offset offset, const ResidualNorms& norms) {
    const ResidualNorms& best = verdicts_[j].norms;
    const bool is_better =
        best.componentwise <= tolerance_
            ? replaces<T>(norms, best) || (is_dominated<T>(best) && norms.componentwise <= tolerance_)
            : !(norms.componentwise > best.componentwise);
    if (!is_better) return;
    if (found != previewed) {
      if (previewed) deliveries.wait();
      arrays_.start_filling(deliveries, column(j), found, offset, present.gpu);
    }
    verdicts_[j] = {norms, norms.componentwise, norms.step > 0};
  };
  climb_->after_gmres = 0;
  raise_steps(climb_->accuracy.refinement_steps,
              solve_and_refine<T>(present, climb_->b, vectors_, target_, deliver, preview));
  // A step also looks large where the columns are only badly scaled, and there it does no harm.
  for (Verdict& verdict : verdicts_) verdict.is_sensitive = verdict.is_sensitive && matrix_.probe().is_ill_conditioned;
  return Next::rung;
}

template <class T>
auto Ladder<T>::refine_beside_null_space() -> Next {
  for (Index j = first_short_of(Aim::tolerance); j != none; j = first_short_of(Aim::tolerance, j + 1)) {
    if (!verdicts_[j].is_sensitive || !matrix_.may_have_near_null_space()) continue;
    const int steps =
        on_host(j, [&](BestSolution<T>& best) { return sluice::refine_beside_null_space(system(), best, tolerance_); });
    if (steps == 0) matrix_.note_no_near_null_space();
    raise_steps(climb_->accuracy.refinement_steps, steps);
  }
  return Next::rung;
}

template <class T>
auto Ladder<T>::refine_failing_rows() -> Next {
  const int most_steps = matrix_.is_mixed() ? most_mixed_steps : most_steps_for_small_unknowns;
  for (Index j = first_short_of(Aim::target); j != none; j = first_short_of(Aim::target, j + 1)) {
    raise_steps(climb_->accuracy.refinement_steps, on_host(j, [&](BestSolution<T>& best) {
                  return sluice::refine_failing_rows(system(), best, target_, most_steps);
                }));
  }
  return Next::rung;
}

template <class T>
template <int MostSteps>
auto Ladder<T>::gmres() -> Next {
  const int most_each = matrix_.is_mixed() ? most_mixed_steps : INT_MAX;
  for (int total = 0; total < MostSteps;) {
    const Index j = first_short_of(Aim::target, climb_->after_gmres);
    if (j == none) break;
    climb_->after_gmres = j + 1;
    const int steps =
        on_host(j, [&](BestSolution<T>& best) { return improve_by_gmres(system(), best, target_, most_each); });
    raise_steps(climb_->accuracy.gmres_steps, steps);
    total += steps;
  }
  return Next::rung;
}

template <class T>
template <Remedy Which>
auto Ladder<T>::factor_again() -> Next {
  if (lacks_room_for_full_precision() || !matrix_.apply(Which)) return Next::rung;
  ++climb_->accuracy.refactorizations;
  climb_->weighted.reset();
  return Next::start;
}

/// The last pivot of a singular matrix is mostly a rounding error, and a consistent system then gets a moderate
/// solution. Now and then it is the product of two, and a huge null vector drowns the solution. Other factors have
/// other rounding errors.
template <class T>
auto Ladder<T>::replace_a_vanishing_pivot() -> Next {
  if (!matrix_.probe().magnifies_rounding) return Next::rung;
  return factor_again<Remedy::strict_if_cheap>() == Next::start ? Next::start : factor_again<Remedy::reordered>();
}

/// Skeel's scaling: pivoting among rows that are divided by |A||x| + |b| keeps the error of each row small beside that
/// row's own size, however ill-conditioned A is.
template <class T>
auto Ladder<T>::factor_for_this_solution() -> Next {
  Climb& c = *climb_;
  const Index j = first_short_of(Aim::tolerance);
  if (std::exchange(c.weighted_column, j) != j) c.weighings = 0;
  if (lacks_room_for_full_precision() || !std::isfinite(verdicts_[j].error) || verdicts_[j].norms.x == 0)
    return Next::rung;
  while (c.weighings < most_weighings) {
    c.weighted.reset();
    c.row_sizes = on_host(j, [&](const BestSolution<T>& best) {
      const double least_share = std::sqrt(std::numeric_limits<Real<T>>::min());
      return bounded_row_sizes(matrix_.matrix(c.transposed), best, least_share);
    });
    c.weighted = matrix_.factor_with_row_sizes(c.transposed, c.row_sizes, c.weighings++);
    if (!c.weighted) continue;
    ++c.accuracy.refactorizations;
    return Next::start;
  }
  c.weighted.reset();
  return Next::rung;
}

template <class T>
auto Ladder<T>::relax() -> Next {
  for (Index j = first_short_of(Aim::tolerance); j != none; j = first_short_of(Aim::tolerance, j + 1)) {
    const double relaxed = on_host(j, [&](const BestSolution<T>& best) {
      return relaxed_error(matrix_.matrix(climb_->transposed), best, tolerance_);
    });
    if (relaxed <= tolerance_) verdicts_[j].error = relaxed;
  }
  return Next::rung;
}

#define SLUICE_INSTANTIATE(T) template class Ladder<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
