#include "solve/estimates.hpp"

#include "core/loops.hpp"

namespace sluice {
namespace {

using kernels::modulus;

/// Hager's method with Higham's safeguard, for || |inverse(M)| w ||. That is the largest column sum of
/// B = diag(w) transpose(inverse(M)), which it looks for by climbing from one column to a better one.
template <class T>
class NormEstimator {
  using R = Real<T>;
  static constexpr int most_climbs = 4;

 public:
  NormEstimator(const HostSystem<T>& system, const Array<double>& weights)
      : system_(system),
        matrix_(system.host_matrix()),
        cols_(matrix_.col_elements()),
        rt_(system.runtime()),
        weights_(weights),
        n_(cols_.size),
        in_(n_),
        out_(n_) {}

  double estimate() {
    double best = column_sum([&](Index) { return 1.0 / cols_.order; });
    for (Index climb = 0, column = none; climb < most_climbs; ++climb) {
      const Index next = steepest_column();
      if (column != none && !(slope_at(next) > slope_at(column))) break;
      column = next;
      const double sum = column_sum([&](Index i) { return i == column ? 1.0 : 0.0; });
      if (sum <= best) break;
      best = sum;
    }
    const double alternating =
        column_sum([&](Index i) { return (i % 2 == 0 ? 2 : -2) * (1.0 + 1.0 * i / cols_.order) / 3 / cols_.order; });
    return std::max(best, alternating);
  }

 private:
  /// The sum of the moduli of B v, with the unweighted product left in `out_`. A NaN counts as infinity.
  template <class Entry>
  double column_sum(Entry v) {
    for_each_index(rt_, n_, [&](Index i) { in_[i] = static_cast<R>(v(cols_.name_of(i))); });
    system_.apply_inverse(in_, out_, true);
    const double sum = matrix_.sum(reduce([&](Index i) { return weights_[i] * modulus(out_[i]); }, std::plus<>()));
    return std::isnan(sum) ? HUGE_VAL : sum;
  }

  /// Where the gradient of the sum is largest, with the gradient left in `out_`.
  Index steepest_column() {
    const double heaviest = matrix_.largest(reduce([&](Index i) { return weights_[i]; }, std::ranges::max));
    for_each_index(rt_, n_, [&](Index i) {
      const T sign = out_[i] == T{} ? T{1} : kernels::conjugate(out_[i]) / static_cast<R>(modulus(out_[i]));
      in_[i] = sign * static_cast<R>(weights_[i] / heaviest);
    });
    system_.apply_inverse(in_, out_);
    const auto own = reduce([&](Index i) { return std::pair(modulus(out_[i]), -cols_.name_of(i)); }, std::ranges::max);
    const bool is_steepest = !(own.first < matrix_.largest(own.first)) && n_ > 0;
    return -static_cast<Index>(matrix_.largest(is_steepest ? own.second : -cols_.order));
  }

  double slope_at(Index column) const {
    const Index i = cols_.place_of(column);
    return matrix_.sum(i == none ? 0 : modulus(out_[i]));
  }

  /// Combines `value(i)` over all rows, in an order that does not depend on the threads.
  template <class Value, class Combine>
  auto reduce(Value value, Combine combine) const {
    std::vector<decltype(value(0))> parts(std::max(n_ - 1, 0) / light_grain + 1);
    runtime::parallel_chunks(rt_, n_, light_grain, [&](Index begin, Index end) {
      auto result = value(begin);
      for (Index i = begin + 1; i < end; ++i) result = combine(result, value(i));
      parts[begin / light_grain] = result;
    });
    return std::accumulate(parts.begin() + 1, parts.end(), parts.front(), combine);
  }

  const HostSystem<T>& system_;
  const HostMatrix<T>& matrix_;
  const Elements cols_;
  runtime::Runtime& rt_;
  const Array<double>& weights_;
  Index n_;
  Array<T> in_;
  Array<T> out_;
};

double largest_of(const Reductions& ranks, const Array<double>& sizes) {
  return ranks.largest(sizes.empty() ? 0 : std::ranges::max(sizes));
}

}  // namespace

template <class T>
double estimate_condition(const HostSystem<T>& system) {
  Array<double> weights = system.host_matrix().row_sums();
  std::ranges::fill(weights, largest_of(system.host_matrix(), weights));
  return NormEstimator<T>(system, weights).estimate();
}

template <class T>
double estimate_solution_condition(const HostSystem<T>& system, std::span<const T> b, std::span<const T> x) {
  const HostMatrix<T>& matrix = system.host_matrix();
  const std::size_t n = matrix.row_elements().size;
  const auto columns = static_cast<std::size_t>(matrix.largest(n == 0 ? 0 : static_cast<Index>(x.size() / n)));
  Array<double> weights(n, 0);
  for (std::size_t j = 0; j < columns; ++j) {
    const std::size_t first = j * n;
    double norm = 0;
    for (const T& entry : x.subspan(first, n)) norm = std::max(norm, modulus(entry));
    norm = matrix.largest(norm);
    if (norm == 0) continue;
    const Array<double> sizes = matrix.row_sizes(b.subspan(first, n), x.subspan(first, n));
    for_each_index(system.runtime(), n, [&](Index i) { weights[i] = std::max(weights[i], sizes[i] / norm); });
  }
  return largest_of(matrix, weights) == 0 ? 1 : NormEstimator<T>(system, weights).estimate();
}

template <class T>
double estimate_forward_error(const HostSystem<T>& system, std::span<const T> b, std::span<const T> x) {
  const HostMatrix<T>& matrix = system.host_matrix();
  Array<T> residual(x.size());
  const ResidualNorms norms = matrix.residual(b, x, residual);
  if (norms.x == 0) return norms.b == 0 ? 0 : HUGE_VAL;
  Array<double> weights = matrix.row_sizes(b, x);
  for_each_index(system.runtime(), count(weights), [&](Index i) {
    const auto terms = static_cast<double>(matrix.row_length(i) + 1);
    weights[i] = (modulus(residual[i]) + terms * std::numeric_limits<Real<T>>::epsilon() / 2 * weights[i]) / norms.x;
  });
  return NormEstimator<T>(system, weights).estimate();
}

#define SLUICE_INSTANTIATE(T)                                                                                \
  template double estimate_condition(const HostSystem<T>&);                                                  \
  template double estimate_solution_condition(const HostSystem<T>&, std::span<const T>, std::span<const T>); \
  template double estimate_forward_error(const HostSystem<T>&, std::span<const T>, std::span<const T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
