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
  NormEstimator(const System<T>& system, const Array<double>& weights)
      : system_(system), rt_(system.runtime()), weights_(weights), n_(system.order()), in_(n_), out_(n_) {}

  double estimate() {
    double best = column_sum([&](Index) { return 1.0 / n_; });
    for (Index climb = 0, column = none; climb < most_climbs; ++climb) {
      const Index next = steepest_column();
      if (column != none && !(modulus(out_[next]) > modulus(out_[column]))) break;
      column = next;
      const double sum = column_sum([&](Index i) { return i == column ? 1.0 : 0.0; });
      if (sum <= best) break;
      best = sum;
    }
    const double alternating =
        column_sum([&](Index i) { return (i % 2 == 0 ? 2 : -2) * (1.0 + 1.0 * i / n_) / 3 / n_; });
    return std::max(best, alternating);
  }

 private:
  /// The sum of the moduli of B v, with the unweighted product left in `out_`. A NaN counts as infinity.
  template <class Entry>
  double column_sum(Entry v) {
    for_each_index(rt_, n_, [&](Index i) { in_[i] = static_cast<R>(v(i)); });
    system_.apply_inverse(in_, out_, true);
    const double sum = reduce([&](Index i) { return weights_[i] * modulus(out_[i]); }, std::plus<>());
    return std::isnan(sum) ? HUGE_VAL : sum;
  }

  /// Where the gradient of the sum is largest, with the gradient left in `out_`.
  Index steepest_column() {
    const double heaviest = reduce([&](Index i) { return weights_[i]; }, std::ranges::max);
    for_each_index(rt_, n_, [&](Index i) {
      const T sign = out_[i] == T{} ? T{1} : kernels::conjugate(out_[i]) / static_cast<R>(modulus(out_[i]));
      in_[i] = sign * static_cast<R>(weights_[i] / heaviest);
    });
    system_.apply_inverse(in_, out_);
    return -reduce([&](Index i) { return std::pair(modulus(out_[i]), -i); }, std::ranges::max).second;
  }

  /// Combines `value(i)` over all rows, in an order that does not depend on the threads.
  template <class Value, class Combine>
  auto reduce(Value value, Combine combine) const {
    std::vector<decltype(value(0))> parts((n_ - 1) / light_grain + 1);
    runtime::parallel_chunks(rt_, n_, light_grain, [&](Index begin, Index end) {
      auto result = value(begin);
      for (Index i = begin + 1; i < end; ++i) result = combine(result, value(i));
      parts[begin / light_grain] = result;
    });
    return std::accumulate(parts.begin() + 1, parts.end(), parts.front(), combine);
  }

  const System<T>& system_;
  runtime::Runtime& rt_;
  const Array<double>& weights_;
  Index n_;
  Array<T> in_;
  Array<T> out_;
};

}  // namespace

template <class T>
double estimate_condition(const System<T>& system) {
  const double norm = std::ranges::max(system.matrix.row_sums());
  return NormEstimator<T>(system, Array<double>(system.order(), norm)).estimate();
}

template <class T>
double estimate_solution_condition(const System<T>& system, std::span<const T> b, std::span<const T> x) {
  const std::size_t n = system.order();
  Array<double> weights(n, 0);
  for (std::size_t first = 0; first < x.size(); first += n) {
    double norm = 0;
    for (const T& entry : x.subspan(first, n)) norm = std::max(norm, modulus(entry));
    if (norm == 0) continue;
    const Array<double> sizes = system.matrix.row_sizes(b.subspan(first, n), x.subspan(first, n));
    for_each_index(system.runtime(), n, [&](Index i) { weights[i] = std::max(weights[i], sizes[i] / norm); });
  }
  return std::ranges::max(weights) == 0 ? 1 : NormEstimator<T>(system, weights).estimate();
}

template <class T>
double estimate_forward_error(const System<T>& system, std::span<const T> b, std::span<const T> x) {
  Array<T> residual(x.size());
  const ResidualNorms norms = system.matrix.residual(b, x, residual);
  if (norms.x == 0) return norms.b == 0 ? 0 : HUGE_VAL;
  Array<double> weights = system.matrix.row_sizes(b, x);
  for_each_index(system.runtime(), system.order(), [&](Index i) {
    const auto terms = static_cast<double>(system.matrix.pattern.row(i).size() + 1);
    weights[i] = (modulus(residual[i]) + terms * std::numeric_limits<Real<T>>::epsilon() / 2 * weights[i]) / norms.x;
  });
  return NormEstimator<T>(system, weights).estimate();
}

#define SLUICE_INSTANTIATE(T)                                                                            \
  template double estimate_condition(const System<T>&);                                                  \
  template double estimate_solution_condition(const System<T>&, std::span<const T>, std::span<const T>); \
  template double estimate_forward_error(const System<T>&, std::span<const T>, std::span<const T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
