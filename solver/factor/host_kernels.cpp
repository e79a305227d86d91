#include <algorithm>
#include <bit>

#include "core/loops.hpp"
#include "factor/devices.hpp"
#include "factor/host_residual.hpp"
#include "factor/underflow.hpp"
#include "sluice/kernels/cpu.hpp"
#include "sluice/kernels/multipliers.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;
using kernels::ChildVectors;
using kernels::Numbering;

/// rows = rows * inverse(upper), by halving the columns, so that nearly all the work is in products.
template <class T>
void solve_right(View<const T> upper, bool unit, View<T> rows) {
  if (rows.cols == 1) {
    const T inverse = kernels::quotient(T{1}, unit ? T{1} : upper(0, 0));
    for (Index i = 0; !unit && i < rows.rows; ++i) rows(i, 0) = kernels::times(rows(i, 0), inverse);
    return;
  }
  const auto head = static_cast<Index>(std::bit_floor(rows.cols - 1U));
  const Index tail = rows.cols - head;
  solve_right(upper.block(0, 0, head, head), unit, rows.col_range(0, head));
  cpu::subtract_product(rows.col_range(0, head), upper.block(0, head, head, tail), rows.col_range(head, rows.cols));
  solve_right(upper.block(head, head, tail, tail), unit, rows.col_range(head, rows.cols));
}

template <class T>
class HostKernels final : public TileKernels<T> {
 public:
  explicit HostKernels(runtime::Runtime& rt) : rt_(rt) {}

  void assemble(const kernels::TileView<T>& tile, const kernels::FrontEntries<T>& front,
                std::span<const kernels::Addend<T>> addends) override {
    for (const View<T>& block : {tile.top, tile.bottom}) {
      for (Index j = 0; j < block.cols; ++j) std::fill_n(block.column(j), block.rows, T{});
    }
    for (const kernels::Entry& entry : std::span(front.entries, front.count)) {
      const Index i = front.growth(entry.row) - tile.first_row;
      const Index j = front.growth(entry.col) - tile.first_col;
      if (j < 0 || j >= tile.top.cols) continue;
      (i < tile.top.rows ? tile.top(i, j) : tile.bottom(i - tile.top.rows, j)) = kernels::value_of(entry, front.values);
    }
    for (const kernels::Addend<T>& addend : addends) {
      cpu::extend_add(addend.block, addend.row_map, addend.col_map, tile.first_col, tile.top, tile.first_row);
      cpu::extend_add(addend.block, addend.row_map, addend.col_map, tile.first_col, tile.bottom,
                      tile.first_row + tile.top.rows);
    }
  }

  void factor_panel(View<T> panel, Index candidates, Real<T> threshold, kernels::PivotRecord<Index> record) override {
    record.eliminated() = cpu::factor_panel(panel, candidates, threshold, record.row_swaps(), record.column_order());
  }

  void swap_rows(View<T> a, const Index* row_swaps, Index count) override { cpu::swap_rows(a, row_swaps, count); }

  void solve_triangle(kernels::Triangle triangle, View<const T> lu, View<T> b, T* /*mailbox*/) override {
    cpu::solve_triangle(triangle, lu, b);
  }

  void subtract_product(View<const T> a, View<const T> b, View<T> c) override {
    parallel_chunks_alike(rt_, c.rows, chunk_for(c.rows, 512), [&](Index begin, Index end) {
      cpu::subtract_product(a.row_range(begin, end), b, c.row_range(begin, end));
    });
  }

  void subtract_transposed_product(View<const T> a, View<const T> b, View<T> c) override {
    runtime::parallel_chunks(rt_, c.rows, chunk_for(c.rows, 32), [&](Index begin, Index end) {
      cpu::subtract_transposed_product(a.col_range(begin, end), b, c.row_range(begin, end));
    });
  }

  void factor_symmetric_panel(View<T> panel, kernels::PlannedPairs planned, kernels::PivotRule<Real<T>> rule,
                              kernels::PivotRecord<Index> record) override {
    const runtime::Buffer<T> scratch(rt_, Offset{panel.rows} * cpu::symmetric_scratch_columns);
    cpu::factor_symmetric_panel(panel, planned, rule, record, scratch.data());
  }

  void mirror(View<const T> from, kernels::Symmetry symmetry, View<T> to) override { cpu::mirror(from, symmetry, to); }

  void subtract_symmetric_product(kernels::BlockDiagonal<T> d, View<const T> l, View<T> upper, View<T> c) override {
    cpu::make_upper(d, l, upper);
    parallel_chunks_alike(rt_, c.rows, chunk_for(c.rows, std::max(512, c.cols)), [&](Index begin, Index end) {
      const View<T> rows = c.row_range(begin, end);
      begin == 0 ? cpu::lower_product<T>(rows, l.row_range(0, end), upper, rows)
                 : cpu::subtract_product(l.row_range(begin, end), upper, rows);
    });
  }

  void divide(kernels::BlockDiagonal<T> d, View<T> y) override {
    for (Index j = 0; j < y.cols; ++j) d.divide(y.column(j));
  }

  void make_upper(kernels::BlockDiagonal<T> d, View<const T> l, View<T> upper) override {
    cpu::make_upper(d, l, upper);
  }

  void transpose(View<const T> from, kernels::Symmetry symmetry, View<T> to) override {
    constexpr Index strip = 8;  // a cache line of each column
    for (Index first = 0; first < to.cols; first += strip) {
      for (Index i = 0; i < to.rows; ++i) {
        for (Index j = first; j < std::min(first + strip, to.cols); ++j) to(i, j) = mirror_of(from(j, i), symmetry);
      }
    }
  }

  void solve_below(View<const T> square, View<const T> upper, kernels::PivotRule<Real<T>> rule, View<T> rows,
                   Index* failed) override {
    constexpr Index cached_rows = 256;
    *failed = 0;
    parallel_chunks_alike(rt_, rows.rows, cached_rows, [&](Index begin, Index end) {
      solve_right(upper, rule.symmetry != kernels::Symmetry::general, rows.row_range(begin, end));
      for (Index k = 0; k < rows.cols; ++k) {
        if (!kernels::finish_multipliers(square, rule, k, rows.row_range(begin, end))) raise_to(*failed, 1);
      }
    });
  }

  void copy(View<const T> from, View<T> to, const Index* order) override {
    runtime::parallel_chunks(rt_, to.rows, light_grain, [&](Index begin, Index end) {
      for (Index j = 0; j < to.cols; ++j) {
        std::copy_n(from.column(order != nullptr ? order[j] : j) + begin, end - begin, to.column(j) + begin);
      }
    });
  }

  void load_vectors(View<const T> b, Numbering numbering, Index pivots, std::span<const ChildVectors<T>> children,
                    View<T> work) override {
    cpu::load_vectors(b, numbering, pivots, work);
    for (const ChildVectors<T>& child : children) cpu::add_child_vectors(child, work);
  }

  void send_vectors(View<const T> work, std::span<const ChildVectors<T>> children) override {
    for (const ChildVectors<T>& child : children) cpu::send_child_vectors(work, child);
  }

  void store_vectors(View<const T> work, Numbering numbering, View<T> x) override {
    cpu::store_vectors(work, numbering, x);
  }

  void residual(const kernels::ResidualProblem<T>& problem, ResidualNorms* norms) override {
    host_residuals(rt_, problem, norms);
  }

  void add(const T* a, const T* b, T* sum, Offset count) override {
    runtime::parallel_chunks(rt_, count, light_grain, [&](Offset begin, Offset end) {
      std::transform(a + begin, a + end, b + begin, sum + begin, std::plus<>());
    });
  }

 private:
  /// The size of equal chunks of at least `least`, with no more of them than there are workers.
  Index chunk_for(Index size, Index least) const {
    const Index pieces = std::clamp(size / least, 1, rt_.workers());
    return (size / pieces + 32) / 32 * 32;
  }

  runtime::Runtime& rt_;
};

}  // namespace

template <class T>
std::unique_ptr<TileKernels<T>> make_host_kernels(runtime::Runtime& rt) {
  return std::make_unique<HostKernels<T>>(rt);
}

#define SLUICE_INSTANTIATE(T) template std::unique_ptr<TileKernels<T>> make_host_kernels(runtime::Runtime&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
