#include "supernodes/host_factors.hpp"

#include "factor/determinant.hpp"
#include "supernodes/substitution.hpp"

namespace sluice {
namespace {

template <class T>
class HostFactors final : public Factorization<T> {
 public:
  HostFactors(runtime::Runtime& rt, SharedSupernodes<T> factors) : rt_(rt), factors_(std::move(factors)) {}

  FactorCounts factor(const runtime::Data<T>& /*values*/, const FactorRequest& /*request*/) override {
    throw std::logic_error("stored factors have no plan for other values");
  }

  void solve(runtime::TaskGroup& group, const runtime::Data<T>& b, const runtime::Data<T>& x, Index columns,
             bool transposed) override {
    const auto solve_columns = [this, b, x, columns, transposed](runtime::TaskContext& context) {
      const View<T> sides = kernels::packed(context[b], factors_->order(), columns);
      const View<T> solutions = kernels::packed(context[x], factors_->order(), columns);
      share_columns(rt_, columns, [&](Index begin, Index end) {
        solve_with<T>(*factors_, sides.col_range(begin, end), solutions.col_range(begin, end), transposed);
      });
    };
    group.submit({.name = "supernode solve", .data = {runtime::read(b), runtime::write(x)}, .cpu = solve_columns});
  }

  Determinant<T> determinant() override {
    return determinant_of<T>(pivots(), factors_->row_order, factors_->col_order, factors_->scaling);
  }
  PivotSigns signs() override { return signs_of<T>(pivots(), factors_->col_order); }
  SharedSupernodes<T> supernodes(Wanted /*wanted*/) override { return factors_; }

  Offset peak_host_bytes() const override {
    Offset entries = 0;
    for (const Supernode<T>& node : factors_->nodes) entries += node.size();
    return entries * Offset{sizeof(T)};
  }
  Offset peak_device_bytes() const override { return 0; }

 private:
  /// See `FrontForm::pivots`.
  Array<T> pivots() const {
    const Symmetry symmetry = factors_->symmetry;
    Array<T> numbers;
    for (const Supernode<T>& node : factors_->nodes) {
      const kernels::BlockDiagonal<T> d{node.square(), symmetry};
      for (Index k = 0; k < node.pivots; ++k) {
        T& pivot = numbers.emplace_back(d.square(k, k));
        if (!factors_->is_symmetric() || !d.opens_pair(k)) continue;
        const T below = d.coupling(k + 1, k);
        const T excess = kernels::PairInverse<T>(pivot, below, d.square(k + 1, k + 1), symmetry).excess;
        pivot = symmetry == Symmetry::hermitian ? T(std::copysign(std::abs(below), std::real(pivot))) : below;
        numbers.push_back(pivot * excess);
        ++k;
      }
    }
    return numbers;
  }

  runtime::Runtime& rt_;
  const SharedSupernodes<T> factors_;
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> make_host_factors(runtime::Runtime& rt, SharedSupernodes<T> factors) {
  return std::make_unique<HostFactors<T>>(rt, std::move(factors));
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<Factorization<T>> make_host_factors(runtime::Runtime&, SharedSupernodes<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
