#include "uses/border.hpp"

#include "core/loops.hpp"
#include "ordering/level.hpp"

namespace sluice {
namespace {

template <class T>
class Bordered final : public Factorization<T> {
 public:
  Bordered(const Border& border, std::unique_ptr<Factorization<T>> fronts)
      : border_(border), fronts_(std::move(fronts)) {}

  FactorCounts factor(const runtime::Data<T>& /*of_interior*/, const FactorRequest& request) override {
    return fronts_->factor(runtime::Data<T>(border_.values), request);
  }

  /// The fronts leave the kept rows of x zero.
  void solve(runtime::TaskGroup& group, const runtime::Data<T>& b, const runtime::Data<T>& x, Index columns,
             bool transposed) override {
    fronts_->solve(group, b, x, columns, transposed);
    const auto copy_kept = [this, b, x](runtime::TaskContext& c) {
      for (std::size_t first = 0; first < b.size(); first += border_.pattern.order()) {
        for (const Index i : border_.kept) c[x][first + i] = c[b][first + i] * static_cast<Real<T>>(border_.sign);
      }
    };
    group.submit({.name = "kept rows", .data = {runtime::read(b), runtime::read_write(x)}, .cpu = copy_kept});
  }

  Determinant<T> determinant() override { throw std::logic_error("the factors of an interior have no determinant"); }
  PivotSigns signs() override { return fronts_->signs(); }
  SharedSupernodes<T> supernodes(Wanted wanted) override { return fronts_->supernodes(wanted); }
  Offset peak_host_bytes() const override {
    return fronts_->peak_host_bytes() + 2 * square(count(border_.kept)) * Offset{sizeof(T)};
  }
  Offset peak_device_bytes() const override { return fronts_->peak_device_bytes(); }

 private:
  const Border& border_;
  const std::unique_ptr<Factorization<T>> fronts_;
};

}  // namespace

template <class T>
void sink_border(const Border& border, bool symmetric, Scaling& scaling) {
  // Far below a rounding error, while the products of two such entries stay far from underflow.
  constexpr int depth = sizeof(Real<T>) == sizeof(double) ? 100 : 30;
  constexpr int nothing = std::numeric_limits<int>::min();
  const SparseRows& pattern = border.pattern;
  const auto values = runtime::acquire(runtime::Data<T>(border.values));
  std::vector<bool> is_kept(pattern.order());
  for (const Index i : border.kept) is_kept[i] = true;
  Array<int> of_rows(pattern.order(), nothing);
  Array<int> of_cols(pattern.order(), nothing);
  for (Index i = 0; i < pattern.order(); ++i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      const Index j = pattern.cols[k];
      if (is_kept[i] == is_kept[j] || values[k] == T{}) continue;
      int& largest = is_kept[i] ? of_rows[i] : of_cols[j];
      largest = std::max(largest, (level_of(values[k]) >> 4) + (is_kept[i] ? scaling.cols[j] : scaling.rows[i]));
    }
  }
  const auto exponent = [](int largest, int below) {
    return static_cast<std::int16_t>(
        largest == nothing ? 0 : std::clamp(-largest - below, -Scaling::largest_exponent, Scaling::largest_exponent));
  };
  for (const Index i : border.kept) {
    scaling.rows[i] = exponent(symmetric ? std::max(of_rows[i], of_cols[i]) : of_rows[i], depth);
    scaling.cols[i] = symmetric ? scaling.rows[i] : exponent(of_cols[i], 0);
  }
}

template <class T>
std::unique_ptr<Factorization<T>> make_bordered(const Border& border, std::unique_ptr<Factorization<T>> fronts) {
  return std::make_unique<Bordered<T>>(border, std::move(fronts));
}

#define SLUICE_INSTANTIATE(T)                                  \
  template void sink_border<T>(const Border&, bool, Scaling&); \
  template std::unique_ptr<Factorization<T>> make_bordered(const Border&, std::unique_ptr<Factorization<T>>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
