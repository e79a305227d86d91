#include "factor/ldl_small.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;

/// The contribution block is made in strips of so many columns, whose part of U stays in the cache.
constexpr Index strip_width = 256;

/// Adds what falls into `target`, which is the front's columns from `first` on, from the diagonal down.
template <class T>
void assemble(const SmallFront<T>& small, Symmetry symmetry, Index first, const View<T>& target) {
  for (const Entry& entry : small.entries) {
    const Index col = small.growth(entry.col) - first;
    if (col >= 0 && col < target.cols) target(small.growth(entry.row) - first, col) += small.value_of(entry);
  }
  for (const kernels::Addend<T>& a : small.addends) cpu::extend_add_lower(a.block, a.row_map, symmetry, first, target);
}

/// block = minuend - L D L', for the first `found` columns of the panel.
template <class T>
void make_contribution(const View<T>& panel, Index found, Symmetry symmetry, const View<T>& minuend,
                       const View<T>& block, T* scratch) {
  for (Index j = 0; j < block.cols; j += strip_width) {
    const View<T> strip = block.block(j, j, block.rows - j, std::min(strip_width, block.cols - j));
    const View<T> l = panel.block(panel.cols + j, 0, strip.rows, found);
    const View<T> u = packed(scratch, found, strip.cols);
    cpu::make_upper<T>({panel.block(0, 0, found, found), symmetry}, l, u);
    cpu::lower_product<T>(minuend.data != nullptr ? minuend.block(j, j, strip.rows, strip.cols) : minuend, l, u, strip);
  }
}

/// The Schur complement of a front that delays pivots: their columns, and then the contribution block.
template <class T>
std::vector<T> join(const View<T>& panel, Index found, const View<T>& block) {
  const Index order = panel.rows - found;
  const Index delayed = panel.cols - found;
  std::vector<T> schur(square(order));
  for (Index j = 0; j < order; ++j) {
    const T* diagonal = j < delayed ? &panel(found + j, found + j) : &block(j - delayed, j - delayed);
    std::copy_n(diagonal, order - j, schur.data() + j * (Offset{order} + 1));
  }
  return schur;
}

template <class T>
Offset cached_entries(Index order) {
  return order <= largest_cached<T> ? Offset{cpu::padded_order<T>(order)} * order : 0;
}

}  // namespace

template <class T>
Offset small_ldl_scratch(Index pivots, Index border) {
  const Index order = pivots + border;
  return cached_entries<T>(order) +
         std::max(Offset{order} * cpu::symmetric_scratch_columns, Offset{pivots} * std::min(border, strip_width));
}

/// A front that fits the cache is assembled there in one pass. In a larger one the contribution block is assembled
/// after the product has been written to it, which saves filling it with zeros.
template <class T>
std::vector<T> factor_small_ldl(const SmallFront<T>& small, const PivotRule<T>& rule,
                                kernels::PivotRecord<Index> record) {
  const Index pivots = small.pivots();
  const Index order = pivots + small.border;
  const bool cached = order <= largest_cached<T>;
  const View<T> stored = packed(small.factors, order, pivots);
  const View<T> block = packed(small.contribution, small.border, small.border);
  const View<T> front = cached ? packed(small.scratch, cpu::padded_order<T>(order), order) : stored;
  T* const scratch = small.scratch + cached_entries<T>(order);

  std::fill_n(front.data, front.stride * front.cols, T{});
  assemble(small, rule.symmetry, 0, front);
  const View<T> panel = front.block(0, 0, order, pivots);
  cpu::factor_symmetric_panel(panel, small.planned, rule, record, scratch);
  const Index found = record.eliminated();
  make_contribution(panel, found, rule.symmetry,
                    cached ? front.block(pivots, pivots, block.rows, block.cols) : View<T>{}, block, scratch);
  if (!cached) assemble(small, rule.symmetry, pivots, block);
  for (Index j = 0; cached && j < found; ++j) std::copy_n(panel.column(j), order, stored.column(j));
  return found < pivots ? join(panel, found, block) : std::vector<T>();
}

#define SLUICE_INSTANTIATE(T)                         \
  template Offset small_ldl_scratch<T>(Index, Index); \
  template std::vector<T> factor_small_ldl(const SmallFront<T>&, const PivotRule<T>&, kernels::PivotRecord<Index>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
