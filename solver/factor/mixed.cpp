#include "factor/mixed.hpp"

#include <cmath>
#include <numbers>

#include "core/loops.hpp"

namespace sluice {
namespace {

using kernels::scaled;

template <class T>
class Mixed final : public Factorization<T> {
  using S = Single<T>;
  using Exponents = Array<std::int16_t>;

 public:
  Mixed(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling, std::unique_ptr<Factorization<S>> single,
        bool on_gpu)
      : rt_(rt), pattern_(pattern), scaling_(std::move(scaling)), single_(std::move(single)), on_gpu_(on_gpu) {}

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    if (!values_) values_ = rt_.create<S>(values.size(), {.pinned = on_gpu_});
    {
      const auto from = runtime::acquire(values);
      const auto to = runtime::acquire(values_, runtime::Mode::write);
      for_each_row(rt_, pattern_.starts, [&](Index i) {
        for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
          to[k] = static_cast<S>(scaled(from[k], scaling_.rows[i] + scaling_.cols[pattern_.cols[k]]));
        }
      });
    }
    return single_->factor(values_, request);
  }

  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    if (!shifts_ || count(shifts_) != columns) {
      shifts_ = {};
      for (Data<S>* vectors : {&b_, &x_}) *vectors = rt_.create<S>(b.size(), {.pinned = on_gpu_});
      shifts_ = rt_.create<int>(columns);
    }
    const Exponents& before = transposed ? scaling_.cols : scaling_.rows;
    const Exponents& after = transposed ? scaling_.rows : scaling_.cols;
    const Offset n = pattern_.order();
    group.submit({.name = "round",
                  .data = {read(b), write(b_), write(shifts_)},
                  .cpu = [=, this, &before, to = b_, shifts = shifts_](TaskContext& c) {
                    for (Index j = 0; j < columns; ++j) c[shifts][j] = round(c[b] + j * n, before, c[to] + j * n);
                  }});
    single_->solve(group, b_, x_, columns, transposed);
    group.submit({.name = "widen",
                  .data = {read(x_), read(shifts_), write(x)},
                  .cpu = [=, this, &after, from = x_, shifts = shifts_](TaskContext& c) {
                    for (Index j = 0; j < columns; ++j) widen(c[from] + j * n, after, c[shifts][j], c[x] + j * n);
                  }});
  }

  Determinant<T> determinant() override {
    const Determinant<S> of_scaled = single_->determinant();
    const Offset exponent = std::accumulate(scaling_.rows.begin(), scaling_.rows.end(), Offset{0}) +
                            std::accumulate(scaling_.cols.begin(), scaling_.cols.end(), Offset{0});
    const T phase = of_scaled.phase;
    return {phase / std::abs(phase), of_scaled.log_magnitude - static_cast<double>(exponent) * std::numbers::ln2};
  }

  PivotSigns signs() override { return single_->signs(); }
  SharedSupernodes<T> supernodes(Wanted /*wanted*/) override {
    return sluice::widen<T>(rt_, std::move(*single_->supernodes(Wanted::all)), scaling_);
  }

  Offset peak_host_bytes() const override { return single_->peak_host_bytes() + own_bytes(); }
  Offset peak_device_bytes() const override { return single_->peak_device_bytes() + (on_gpu_ ? own_bytes() : 0); }

 private:
  Offset own_bytes() const { return (pattern_.entries() + 2 * Offset{pattern_.order()}) * Offset{sizeof(S)}; }

  /// Scales a vector by `exponents`, and then all of it down by the power of two that brings its largest entry to 1,
  /// since a residual is far smaller than single precision reaches. Returns that power.
  int round(const T* from, const Exponents& exponents, S* to) const {
    constexpr int least = -Scaling::largest_exponent;
    int shift = least;
    runtime::parallel_chunks(rt_, count(exponents), light_grain, [&](Offset begin, Offset end) {
      double largest = 0;
      for (Offset i = begin; i < end; ++i)
        largest = std::max(largest, kernels::magnitude(scaled(from[i], exponents[i])));
      raise_to(shift, std::clamp(std::ilogb(largest), least, -least));
    });
    for_each_index(rt_, count(exponents),
                   [&](Offset i) { to[i] = static_cast<S>(scaled(from[i], exponents[i] - shift)); });
    return shift;
  }

  void widen(const S* from, const Exponents& exponents, int shift, T* to) const {
    for_each_index(rt_, count(exponents), [&](Offset i) { to[i] = scaled(T(from[i]), exponents[i] + shift); });
  }

  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  const Scaling scaling_;
  const std::unique_ptr<Factorization<S>> single_;
  const bool on_gpu_;
  Data<S> values_;
  Data<S> b_;
  Data<S> x_;
  Data<int> shifts_;  ///< For each column of the vectors.
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> make_mixed(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling,
                                             std::unique_ptr<Factorization<Single<T>>> single, bool on_gpu) {
  return std::make_unique<Mixed<T>>(rt, pattern, std::move(scaling), std::move(single), on_gpu);
}

#define SLUICE_INSTANTIATE(T)                                                                             \
  template std::unique_ptr<Factorization<T>> make_mixed<T>(runtime::Runtime&, const SparseRows&, Scaling, \
                                                           std::unique_ptr<Factorization<Single<T>>>, bool);
SLUICE_INSTANTIATE(double)
SLUICE_INSTANTIATE(std::complex<double>)

}  // namespace sluice
