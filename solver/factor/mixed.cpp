#include "factor/mixed.hpp"

#include "factor/rounding.hpp"

namespace sluice {
namespace {

template <class T>
class Mixed final : public Factorization<T> {
  using S = Single<T>;

 public:
  Mixed(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling, std::unique_ptr<Factorization<S>> single,
        bool on_gpu)
      : rt_(rt), pattern_(pattern), scaling_(std::move(scaling)), single_(std::move(single)), on_gpu_(on_gpu) {}

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    if (!values_) values_ = rt_.create<S>(values.size(), {.pinned = on_gpu_});
    round_values<T>(rt_, {pattern_, runtime::acquire(values).span()}, scaling_,
                    runtime::acquire(values_, runtime::Mode::write).data());
    return single_->factor(values_, request);
  }

  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    if (!shifts_ || count(shifts_) != columns) {
      shifts_ = {};
      for (Data<S>* vectors : {&b_, &x_}) *vectors = rt_.create<S>(b.size(), {.pinned = on_gpu_});
      shifts_ = rt_.create<int>(columns);
    }
    const Array<std::int16_t>& before = transposed ? scaling_.cols : scaling_.rows;
    const Array<std::int16_t>& after = transposed ? scaling_.rows : scaling_.cols;
    const Offset n = pattern_.order();
    group.submit({.name = "round",
                  .data = {read(b), write(b_), write(shifts_)},
                  .cpu = [=, this, &before, to = b_, shifts = shifts_](TaskContext& c) {
                    for (Index j = 0; j < columns; ++j) {
                      c[shifts][j] = rounding_shift(rt_, c[b] + j * n, before);
                      round_vector(rt_, c[b] + j * n, before, c[shifts][j], c[to] + j * n);
                    }
                  }});
    single_->solve(group, b_, x_, columns, transposed);
    group.submit({.name = "widen",
                  .data = {read(x_), read(shifts_), write(x)},
                  .cpu = [=, this, &after, from = x_, shifts = shifts_](TaskContext& c) {
                    for (Index j = 0; j < columns; ++j)
                      widen_vector(rt_, c[from] + j * n, after, c[shifts][j], c[x] + j * n);
                  }});
  }

  Determinant<T> determinant() override {
    return widen_determinant<T>(single_->determinant(), scaling_.rows, scaling_.cols);
  }
  PivotSigns signs() override { return single_->signs(); }
  SharedSupernodes<T> supernodes(Wanted /*wanted*/) override {
    return sluice::widen<T>(rt_, std::move(*single_->supernodes(Wanted::all)), scaling_);
  }

  Offset peak_host_bytes() const override { return single_->peak_host_bytes() + own_bytes(); }
  Offset peak_device_bytes() const override { return single_->peak_device_bytes() + (on_gpu_ ? own_bytes() : 0); }

 private:
  Offset own_bytes() const { return (pattern_.entries() + 2 * Offset{pattern_.order()}) * Offset{sizeof(S)}; }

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
