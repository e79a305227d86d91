// L D L' with threshold pivoting, as a form; sluice/kernels/symmetric.hpp describes its storage. On a definite matrix
// it takes the diagonal as it comes, and is Cholesky's factorization without the square roots.
#include <numeric>

#include "factor/ldl_small.hpp"
#include "factor/owners.hpp"
#include "factor/view.hpp"

namespace sluice {
namespace {

using kernels::PivotRecord;
using kernels::Triangle;

/// The exchanges, as `swap_rows` takes them, that bring rows into this order.
std::vector<Index> swaps_for(std::span<const Index> order) {
  std::vector<Index> swaps(order.size());
  for (Index i = 0; i < count(order); ++i) {
    for (swaps[i] = order[i]; swaps[i] < i;) swaps[i] = swaps[swaps[i]];  // follows the row to where it has gone
  }
  return swaps;
}

template <class T>
class Ldl final : public FrontForm<T> {
 public:
  explicit constexpr Ldl(Symmetry symmetry) : symmetry_(symmetry) {}

  Offset entries(Index pivots, Index border) const override { return (factor_entries(pivots, border) + pivots) / 2; }
  Offset packed_entries(Index pivots, Index border) const override { return Offset{pivots} * (pivots + border); }
  double flops(Index pivots, Index border) const override { return factor_flops(pivots, border) / 2; }
  double added_flops(Index pivots, Index border, Index delayed) const override {
    return std::floor(flops_added_by_delays(pivots, border, delayed) / 2);
  }

  double step_flops(const Layout& layout, Index s, int row, int col) const override {
    const Panel& panel = layout.panels()[s];
    const double found = panel.found;
    const double rows = layout.rows().open(row);
    const double in_panel = col != panel.col ? 0 : rows + (row == panel.row ? found / 3 : 0);
    return found * (rows * layout.cols().open(col) + found * in_panel);
  }

  Offset small_scratch_entries(Index pivots, Index border) const override {
    return small_ldl_scratch<T>(pivots, border);
  }

  SmallOutcome<T> factor_small(const SmallFront<T>& small, const PivotRule<T>& rule) const override {
    constexpr Index usual = 64;
    std::array<Index, 4 * usual> near;  // most fronts are too small to afford an allocation
    std::vector<Index> far(small.pivots() > usual ? PivotRecord<Index>::size(small.pivots()) : 0);
    Index* const numbers = far.empty() ? near.data() : far.data();
    std::vector<T> grown_block = factor_small_ldl(small, rule, {numbers, small.pivots()});
    return {pivoting_of({numbers, small.pivots()}, small.planned), std::move(grown_block)};
  }

  Offset batch_scratch_entries(Index pivots, Index border) const override { return Offset{pivots} * border; }
  std::optional<Pivoting> pivoting_of(PivotRecord<const Index> record, PlannedPairs planned) const override {
    if (kept_plan(record, planned)) return std::nullopt;
    const std::vector<Index> order(record.column_order(), record.column_order() + record.width);
    return Pivoting{record.eliminated(), order, order, {record.pairs(), record.pairs() + record.eliminated()}};
  }
  std::vector<Piece<T>> packed_pieces(const Data<T>& data, Offset offset, Index width, Index border) const override {
    return {{{data, offset, width + border, width + border, width}}};
  }

  void store_tile(const Devices<T>& devices, const LargeFront<T>& front, Index width, Tile<T>& tile) const override {
    const auto first = std::ranges::lower_bound(front.rows(), front.cols()[tile.first_col]);
    tile.first_row = static_cast<Index>(first - front.rows().begin());
    tile.top = tile.bottom = aligned_block(devices, 0, width);
    (tile.number < count(front.layout.panels()) ? tile.top : tile.bottom) =
        aligned_block(devices, count(front.rows()) - tile.first_row, width);
    if (tile.gpu != none && front.layout.grid().rows == 1 && !front.layout.panels().empty())
      tile.room = aligned_block(devices, front.layout.panels().front().width + 1, width).data;
  }
  void speculate_panel(GpuKernels<T>& kernels, View<T> panel, PlannedPairs planned, PlannedPairs on_host,
                       const PivotRule<T>& rule, Index* failed) const override {
    kernels.speculate_symmetric_panel(panel, planned, on_host, rule, failed);
  }
  void factor_panel(TileKernels<T>& kernels, View<T> panel, Index /*candidates*/, PlannedPairs planned,
                    const PivotRule<T>& rule, PivotRecord<Index> record) const override {
    kernels.factor_symmetric_panel(panel, planned, rule, record);
  }
  bool kept_plan(PivotRecord<const Index> record, PlannedPairs planned) const override {
    bool kept = record.eliminated() == record.width;
    for (Index i = 0; kept && i < record.width; ++i)
      kept = record.column_order()[i] == i && (record.pairs()[i] != 0) == planned.opens(i);
    return kept;
  }

  /// The tiles to the right get the panel's product. Those to the left follow its exchanges, unless they keep their own
  /// `positions`.
  void update(Owners<T>& owners, const FactoredPanel<T>& factored, const Tile<T>& tile, Task task) const override {
    const Panel& panel = factored.front.layout.panels()[factored.number];
    if (tile.number < factored.number && factored.record && !tile.top.empty() && tile.positions.empty()) {
      const Block<T> rows = tile.rows(panel.first_row, panel.first_row + panel.width);
      const Data<Index> swaps =
          adopt(owners.devices.runtime(), swaps_for({factored.outcome.column_order(), std::size_t(panel.width)}));
      owners.compute(
          std::move(task), "reorder", {read_write(rows.data), read(swaps)}, 0,
          [=](TaskContext& c, TileKernels<T>& kernels) { kernels.swap_rows(rows.in(c), c[swaps], rows.rows); });
    } else if (tile.number > factored.number && panel.found > 0) {
      const Block<T> target = tile.top.empty() ? tile.bottom : tile.top;
      const Block<T> square = factored.columns.row_range(0, panel.found);
      const Block<T> lower = last_rows(factored.columns, target.rows);
      if (factored.front.layout.grid().rows > 1) return update_on_grid(owners, factored, tile, target, std::move(task));
      Block<T> upper = aligned_block(owners.devices, panel.found, target.cols);
      const bool has_room = tile.room && tile.room.size() >= upper.data.size();
      if (has_room) upper.data = tile.room;
      owners.compute(
          moving<T>(std::move(task), 2.0 * (target.rows + panel.found) * target.cols), "update",
          {read(lower.data), has_room ? write(upper.data) : scratch(upper.data), read_write(target.data)},
          (2.0 * target.rows - target.cols) * panel.found * target.cols,
          [=, symmetry = symmetry_](TaskContext& c, TileKernels<T>& kernels) {
            kernels.subtract_symmetric_product({square.in(c), symmetry}, lower.in(c), upper.in(c), target.in(c));
          });
    }
  }

  std::vector<Piece<T>> contribution_pieces(const LargeFront<T>& front, const Tile<T>& tile) const override {
    const Block<T> block = tile.top.empty() ? tile.bottom : tile.top;
    if (tile.open_cols() == 0) return {};
    const Index open = count(front.rows()) - front.done_rows();
    const Index rows = std::min(block.rows, open);
    return {{last_rows(block, rows).col_range(tile.eliminated, block.cols), open - rows}};
  }

  /// The division by D conjugates for a Hermitian matrix, which leaves one more conjugation to do. Its transpose is its
  /// conjugate, so for that the other end has it.
  std::pair<Substitution, Substitution> passes(bool transposed) const override {
    const bool conjugates = is_complex<T> && symmetry_ == Symmetry::hermitian;
    return {{Triangle::lower, conjugates && transposed}, {Triangle::lower_transposed, conjugates && !transposed}};
  }

  /// The determinant of a pair is the product of its entries beside the diagonal and their `excess`.
  std::vector<T> pivots(const FactorView<T>& factors) const override {
    std::vector<T> numbers = factors.diagonal(0);
    const Array<std::uint8_t>& pairs = factors.structure.tree.pairs;
    const std::vector<T> above = pairs.empty() ? std::vector<T>() : factors.diagonal(1);
    for (Index k = 0; k + 1 < count(pairs); ++k) {
      if (pairs[k] == 0 || above[k + 1] == T{}) continue;
      const T below = mirror_of(above[k + 1], symmetry_);
      const T excess = kernels::PairInverse<T>(numbers[k], below, numbers[k + 1], symmetry_).excess;
      numbers[k] = symmetry_ == Symmetry::hermitian ? T(std::copysign(std::abs(below), std::real(numbers[k]))) : below;
      numbers[k + 1] = numbers[k] * excess;
    }
    return numbers;
  }

 private:
  /// The rank with the tile's diagonal has the rows of L that make its D L'. It sends that down, as LU does with U.
  void update_on_grid(Owners<T>& owners, const FactoredPanel<T>& factored, const Tile<T>& tile, const Block<T>& target,
                      Task task) const {
    const LargeFront<T>& front = factored.front;
    const int line = tile.number % front.layout.grid().rows;
    const Block<T> square = factored.columns.row_range(0, factored.columns.cols);
    const Block<T> lower = last_rows(factored.columns, target.rows);
    const Block<T> upper = owners.parcel_from(front, line, front.col, square.rows, target.cols);
    if (front.row == line) {
      Task sooner = moving<T>(task, 2.0 * upper.rows * upper.cols);
      ++sooner.priority;  // other ranks wait for it
      owners.compute(std::move(sooner), "make upper", {read(lower.data), write(upper.data)}, 0,
                     [=, symmetry = symmetry_](TaskContext& c, TileKernels<T>& kernels) {
                       kernels.make_upper({square.in(c), symmetry}, lower.in(c), upper.in(c));
                     });
    }
    owners.send_down(front, upper, factored.is_next(tile));
    if (target.empty()) return;
    owners.compute(moving<T>(std::move(task), 2.0 * target.rows * target.cols), "update",
                   {read(lower.data), read(upper.data), read_write(target.data)},
                   2.0 * target.rows * upper.rows * upper.cols, [=](TaskContext& c, TileKernels<T>& kernels) {
                     kernels.subtract_product(lower.in(c), upper.in(c), target.in(c));
                   });
  }

  Symmetry symmetry_;
};

}  // namespace

template <class T>
const FrontForm<T>& ldl_form(Symmetry symmetry) {
  static constexpr Ldl<T> symmetric(Symmetry::symmetric);
  static constexpr Ldl<T> hermitian(Symmetry::hermitian);
  return symmetry == Symmetry::hermitian ? hermitian : symmetric;
}

#define SLUICE_INSTANTIATE(T) template const FrontForm<T>& ldl_form(Symmetry);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
