#include "uses/deflation.hpp"

#include <fmt/core.h>

#include "sluice/kernels/cpu.hpp"
#include "uses/apply.hpp"

namespace sluice {
namespace {

/// How far from the range, as a share of its length, rounding errors can make a consistent b seem. The backward error
/// alone cannot tell, because an inconsistent b may get so large an x that it passes.
template <class T>
double blur_of_range(const BestSolution<T>& best, double length_of_b) {
  constexpr double most = 0.05;
  return std::min(8 * machine_epsilon<T> * best.norms.matrix * length_of<T>(best.x) / length_of_b, most);
}

/// Taking out the null space leaves noise where x should be zero, and a row that holds only noise has an error near 1.
template <class T>
void offer_without_noise(const StoredMatrix<T>& matrix, BestSolution<T>& best) {
  Array<T> x = best.x;
  Array<T> residual(x.size());
  for (T& unknown : x) unknown = kernels::magnitude(unknown) <= 16 * machine_epsilon<T> * best.norms.x ? T{} : unknown;
  best.offer(matrix, x, residual);
}

}  // namespace

template <class T>
Array<T> Deflation<T>::assemble(const NullSearch<T>* nudger, int draw) {
  std::vector<Pin<T>> pins = pins_;
  std::ranges::stable_sort(pins, {}, [](const Pin<T>& pin) { return std::pair(pin.row, pin.col); });
  const bool needs_diagonal = nudger != nullptr && nudger->is_symmetric();
  const SparseRows& given = matrix_.pattern;
  const auto given_values = runtime::acquire(matrix_.values);
  SparseRows pattern;
  Array<T> values;
  auto pin = pins.begin();
  for (Index i = 0; i < given.order(); ++i) {
    const Offset first = pattern.entries();
    append(pattern.cols, given.row(i));
    append(values, given_values.span().subspan(given.starts[i], given.row(i).size()));
    const auto add = [&](Index j, T value) {
      const Offset k = std::lower_bound(pattern.cols.begin() + first, pattern.cols.end(), j) - pattern.cols.begin();
      if (k == std::ssize(values) || pattern.cols[k] != j) {
        pattern.cols.insert(pattern.cols.begin() + k, j);
        values.insert(values.begin() + k, T{});
      }
      values[k] += value;
    };
    for (; pin != pins.end() && pin->row == i; ++pin) add(pin->col, pin->value);
    if (needs_diagonal) add(i, T{});
    pattern.starts.push_back(std::ssize(values));
    for (Offset k = first; k < pattern.entries() && nudger != nullptr; ++k)
      values[k] += nudger->nudge(i, pattern.cols[k], values[k], draw);
  }
  const SparseRows* last = pinned_ ? &pinned().matrix(false).pattern : nullptr;
  if (last == nullptr || last->starts != pattern.starts || last->cols != pattern.cols) {
    pinned_.reset();
    pinned_ = std::make_unique<InnerSolver<T>>(devices_, nullptr, options_, SparseView<T>{pattern, values});
  }
  return values;
}

template <class T>
bool Deflation<T>::factor(const NullSearch<T>* nudger, int draw) {
  const Array<T> values = assemble(nudger, draw);
  const auto work = [&] {
    const bool is_new = pinned().factorer() == nullptr;
    if (is_new) pinned().analyze();
    pinned().factor(values, !is_new);
    pinned().confirm_factors();
    return true;
  };
  if (unless_singular(work)) return true;
  pinned_.reset();
  return false;
}

template <class T>
bool Deflation<T>::search(FactoredMatrix<T>* factored) {
  constexpr int most_rounds = 64;
  constexpr int most_draws = 4;
  const NullSearch<T> finder(matrix_);
  pinned_.reset();
  pins_.clear();
  if (factored != nullptr) {
    pins_ = finder.more_pins(*factored);
    if (pins_.empty()) return false;
    factored->factorer()->drop_factors();
  } else {
    pins_ = finder.structural_pins();
  }
  const Error undecided(Failure::singular, "the matrix is singular, and its null space could not be found");
  // One round finds all null vectors, unless some are so much nearer to zero that they hide the others.
  for (int round = 0;; ++round) {
    const bool exact = !pins_.empty() && factor();
    // A nudge is a few hundred rounding errors at most, so now and then two of them cancel.
    for (int draw = 0; !exact && !factor(&finder, draw); ++draw) {
      if (draw == most_draws) throw Error(undecided);
    }
    const std::vector<Pin<T>> more = finder.more_pins(pinned());
    if (more.empty() && exact) break;
    if (more.empty() && pins_.empty()) return false;
    if (more.empty() || round == most_rounds) throw Error(undecided);
    if (!exact) pinned_.reset();  // its scaling has made the nudges large
    append(pins_, more);
  }
  NullSpaces<T> bases = finder.null_spaces(pinned(), pins_);
  while (bases[0].cols < count(pins_)) {
    pins_ = finder.pins_for(bases);
    if (pins_.empty()) return false;
    if (!factor()) throw Error(undecided);
    bases = finder.null_spaces(pinned(), pins_);
  }
  bases_ = finder.unscaled(std::move(bases));
  return true;
}

template <class T>
bool Deflation<T>::refactor() {
  const NullSearch<T> finder(matrix_);
  const auto is_diagonal = [](const Pin<T>& pin) { return pin.row == pin.col; };
  if (finder.is_symmetric() && !std::ranges::all_of(pins_, is_diagonal)) return false;
  pins_ = finder.resized(std::move(pins_));
  if (!factor() || !finder.more_pins(pinned()).empty()) return false;
  NullSpaces<T> bases = finder.null_spaces(pinned(), pins_);
  if (bases[0].cols < count(pins_)) return false;
  bases_ = finder.unscaled(std::move(bases));
  return true;
}

template <class T>
void Deflation<T>::adopt(const stored::Factored<T>& loaded) {
  pins_ = loaded.pins;
  assemble(nullptr);
  pinned().adopt(loaded.factors);
  const NullSearch<T> finder(matrix_);
  bases_ = finder.unscaled(finder.null_spaces(pinned(), pins_));
  if (bases_[0].cols == count(pins_)) return;
  throw Error(Failure::bad_input, "cannot load the factors: the matrix does not have the null space that they claim");
}

template <class T>
void Deflation<T>::apply(bool transposed, std::span<T> x) {
  const View<T> columns = packed(x.data(), matrix_.order(), static_cast<Index>(x.size() / matrix_.order()));
  project_out<T>(matrix_.runtime, conjugated(bases_[!transposed]).view(), columns);
  apply_in_place(pinned().system(transposed), x);
  project_out<T>(matrix_.runtime, bases_[transposed].view(), columns);
}

template <class T>
void Deflation<T>::solve(const SolveOptions& settings, std::span<T> x, Accuracy& accuracy) {
  constexpr int usual_steps = 10;
  const Index n = matrix_.order();
  const bool transposed = settings.operation != Operation::plain;
  const StoredMatrix<T>& matrix = transposed ? matrix_.transposed() : matrix_;
  const Columns<T> left = conjugated(bases_[!transposed]);
  const double tolerance = settings.tolerance.value_or(options_.tolerance.value_or(default_tolerance<T>));
  const double target = settings.tolerance.value_or(std::min(tolerance, refinement_target<T>));
  Columns<T> b{n, static_cast<Index>(x.size() / n), Array<T>(x.begin(), x.end())};
  Accuracy of_pinned;
  try {
    solve_in_place(pinned(), options_, settings, x, of_pinned);
  } catch (const Error& error) {
    if (error.failure() != Failure::inaccurate) throw;  // only the error of the singular system counts
  }
  accuracy = {.refinement_steps = of_pinned.refinement_steps,
              .gmres_steps = of_pinned.gmres_steps,
              .refactorizations = of_pinned.refactorizations,
              .nearly_singular = of_pinned.nearly_singular};
  for (int pass = 0; pass < 2; ++pass)
    project_out<T>(matrix_.runtime, bases_[transposed].view(), packed(x.data(), n, b.cols));

  std::optional<Error> failure;
  Array<T> rest(n);
  for (Index j = 0; j < b.cols; ++j) {
    const std::span<T> column = x.subspan(Offset{j} * n, n);
    BestSolution<T> best{b.column(j), Array<T>(column.begin(), column.end()),
                         matrix.residual(b.column(j), column, rest)};
    const int most_steps = settings.most_steps ? *settings.most_steps - of_pinned.refinement_steps : usual_steps;
    const int steps =
        refine_least_norm(pinned().system(transposed), matrix, bases_[transposed], left, target, most_steps, best);
    accuracy.refinement_steps = std::max(accuracy.refinement_steps, of_pinned.refinement_steps + steps);
    if (best.norms.componentwise > target) offer_without_noise(matrix, best);
    std::ranges::copy(best.x, column.begin());
    double error = best.norms.componentwise;
    if (error > tolerance && std::isfinite(error)) {
      const double relaxed = relaxed_error(matrix, best, tolerance);
      if (relaxed <= tolerance) error = relaxed;
    }
    const bool is_worst = error > std::max(tolerance, accuracy.componentwise_error);
    add_column(accuracy, best.norms, error);
    Columns<T> parts{left.cols, 1};
    kernels::cpu::subtract_transposed_product<T>(bases_[!transposed].view(), b.view().col_range(j, j + 1),
                                                 parts.view());
    const double length = length_of<T>(b.column(j));
    const double distance = length_of<T>(parts.values) / length;
    if (distance > tolerance && (error > tolerance || distance > blur_of_range<T>(best, length))) {
      throw Error(
          Failure::singular,
          fmt::format("the system is inconsistent: the matrix has rank {} of {}, and the distance of right-hand "
                      "side {} from its range is {:.1e} of that side's length",
                      n - left.cols, n, Offset{j} + options_.index_base, distance));
    }
    if (is_worst) failure = missed_tolerance(best.norms, j, tolerance, options_.index_base);
  }
  if (failure) throw Error(*failure);
}

#define SLUICE_INSTANTIATE(T) template class Deflation<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
