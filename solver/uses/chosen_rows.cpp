#include "uses/chosen_rows.hpp"

#include <fmt/core.h>

#include "solve/basis.hpp"
#include "uses/apply.hpp"
#include "uses/columns.hpp"

namespace sluice {

Array<Index> checked_numbers(Indices given, Index order, const char* what, int index_base) {
  Array<Index> numbers(given.size());
  for (std::size_t k = 0; k < given.size(); ++k) {
    numbers[k] = static_cast<Index>(given[k]);
    if (given[k] >= 0 && given[k] < order) continue;
    const auto shown = static_cast<std::int64_t>(static_cast<std::uint64_t>(given[k]) + index_base);
    throw Error(Failure::bad_input, fmt::format("{} {} is outside a matrix of order {}", what, shown, order));
  }
  return numbers;
}

template <class T>
ChosenRows<T>::ChosenRows(Index order, const SparseColumns<T>& b, Indices rows, std::span<T> x, bool conjugated,
                          int index_base)
    : order_(order),
      rows_(checked_numbers(rows, order, "the wanted row", index_base)),
      conjugated_(conjugated),
      index_base_(index_base) {
  const auto require = [](bool holds, const std::string& rule) {
    if (!holds) throw Error(Failure::bad_input, rule);
  };
  Array<Offset>& starts = b_.pattern.starts;
  starts.resize(b.starts.size());
  for (std::size_t j = 0; j < starts.size(); ++j) starts[j] = b.starts[j];
  require(!starts.empty() && starts[0] == 0 && std::ranges::is_sorted(starts) && starts.back() == std::ssize(b.values),
          "the column starts of b must ascend from 0 to its number of values");
  require(b.rows.size() == b.values.size(), fmt::format("b has {} rows for {} values", b.rows.size(), b.values.size()));
  require(std::max(starts.size(), rows.size()) < std::size_t{std::numeric_limits<Index>::max()},
          "there are too many columns or rows");
  require(x.size() == rows.size() * b_.columns(),
          fmt::format("x has {} entries, but {} rows of {} columns are wanted", x.size(), rows.size(), b_.columns()));
  b_.pattern.cols = checked_numbers(b.rows, order, "b's row", index_base);
  for (Index j = 0; j < b_.columns(); ++j) {
    for (Offset k = starts[j]; k < starts[j + 1]; ++k) {
      const T value = b_.values.emplace_back(kernels::conjugate_if(conjugated, b.values[k]));
      if (std::isfinite(std::real(value)) && std::isfinite(std::imag(value))) continue;
      require(false, fmt::format("right-hand side {} is not finite in row {}", Offset{j} + index_base,
                                 Offset{b_.pattern.cols[k]} + index_base));
    }
  }
  x_ = packed(x.data(), count(rows_), b_.columns());
}

template <class T>
bool ChosenRows<T>::outweighs(const Statistics& factors) const {
  const double flops_a_solve = (factors.symmetric ? 4.0 : 2.0) * static_cast<double>(factors.factor_entries);
  constexpr double slowness = 4;  // of a refined solve, for each flop of an unrefined one
  return factors.method == "multifrontal" && slowness * b_.columns() * flops_a_solve > 3 * factors.factor_flops;
}

template <class T>
Pruning ChosenRows<T>::solve_pruned(Factorer<T>& factorer, bool transposed, double tolerance,
                                    Accuracy& accuracy) const {
  if (b_.columns() < 2 || count(rows_) > order_ / 2) return Pruning::unsuited;
  const System<T> system = factorer.system(transposed);
  Array<T> sum(order_, T{});
  const Array<T> weights = random_vector<T>(b_.columns(), 0);
  for (Index j = 0; j < b_.columns(); ++j) {  // each column counts alike, whatever its size
    const Offset first = b_.pattern.starts[j];
    const double length = length_of(std::span(b_.values).subspan(first, b_.pattern.row(j).size()));
    for (Offset k = first; k < b_.pattern.starts[j + 1] && length > 0; ++k)
      sum[b_.pattern.cols[k]] += b_.values[k] / static_cast<Real<T>>(length) * weights[j];
  }
  Array<T> solution(order_);
  Array<T> residual(order_);
  system.apply_inverse(sum, solution);
  const ResidualNorms norms = system.matrix.residual(sum, solution, residual);
  if (is_dominated<T>(norms)) return Pruning::unsuited;
  if (!(norms.componentwise <= tolerance)) return Pruning::inaccurate;

  const SharedSupernodes<T> factors = factorer.supernodes(true);
  if (factors->blocks() > 1 || !PrunedSolver<T>(system.runtime(), *factors, transposed).solve(b_, rows_, x_, 1))
    return Pruning::unsuited;
  const std::span<T> all(x_.data, x_.column(x_.cols));
  if (!std::ranges::all_of(all, [](T value) { return std::isfinite(kernels::magnitude(value)); }))
    return Pruning::unsuited;
  if (conjugated_) conjugate_all(all);
  add_column(accuracy, norms, norms.componentwise);
  return Pruning::done;
}

template <class T>
void ChosenRows<T>::solve_whole(const std::function<void(std::span<T>, Accuracy&)>& solve, Accuracy& accuracy) const {
  constexpr Index width = 32;
  std::optional<Error> failure;
  for (Index first = 0; first < x_.cols; first += width) {
    Columns<T> block{order_, std::min(width, x_.cols - first)};
    for (Index j = 0; j < block.cols; ++j) {
      for (Offset k = b_.pattern.starts[first + j]; k < b_.pattern.starts[first + j + 1]; ++k)
        block.column(j)[b_.pattern.cols[k]] += b_.values[k];
    }
    Accuracy own;
    try {
      solve(block.values, own);
    } catch (const Error& error) {
      const std::string where = fmt::format(", counting from right-hand side {}", first + index_base_);
      const Error placed(error.failure(), error.what() + (first > 0 ? where : ""));
      if (error.failure() != Failure::inaccurate) throw Error(error.failure() == Failure::singular ? placed : error);
      if (own.componentwise_error > accuracy.componentwise_error) failure = placed;
    }
    for (const auto error : {&Accuracy::componentwise_error, &Accuracy::normwise_error, &Accuracy::strict_error})
      accuracy.*error = std::max(accuracy.*error, own.*error);
    for (const auto steps : {&Accuracy::refinement_steps, &Accuracy::gmres_steps})
      accuracy.*steps = std::max(accuracy.*steps, own.*steps);
    accuracy.refactorizations += own.refactorizations;
    accuracy.nearly_singular = accuracy.nearly_singular || own.nearly_singular;
    for (Index j = 0; j < block.cols; ++j) {
      for (Index i = 0; i < x_.rows; ++i)
        x_(i, first + j) = kernels::conjugate_if(conjugated_, block.column(j)[rows_[i]]);
    }
  }
  if (failure) throw Error(*failure);
}

#define SLUICE_INSTANTIATE(T) template class ChosenRows<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
