#include "distributed/subtrees.hpp"

#include <numeric>

#include "factor/determinant.hpp"
#include "factor/settle.hpp"
#include "solve/triangular.hpp"

namespace sluice::distributed {

template <class T>
Subtrees<T>::Subtrees(const Site<T>& site, AssemblyTree tree, std::span<const Index> names, const Target& target)
    : site_(site), names_(names), order_(count(tree.row_order)), eliminated_(order_) {
  for (Index f = 0; f < count(tree.fronts); ++f) {
    if (tree.fronts[f].parent == none) roots_.emplace_hint(roots_.end(), f, Root{tree.fronts[f].border});
  }
  const Array<std::int16_t> unscaled(order_, 0);  // the vectors come scaled
  engine_ = make_multifrontal(site.devices, std::move(tree), {unscaled, unscaled}, target);
}

template <class T>
FactorCounts Subtrees<T>::factor(const Data<T>& values, FactorRequest request) {
  request.reuse_pivots = request.reuse_pivots && eliminated_ == order_;  // or else the settled tree lacks some
  const FactorCounts counts = engine_->factor(values, request);
  const AssemblyTree& settled = engine_->settled_tree();
  eliminated_ = eliminated_pivots(settled);
  border_rows_ = 0;
  Index next_delayed = eliminated_;
  for (auto& [f, root] : roots_) {
    root.delayed = settled.fronts[f].border - root.border;
    root.first_delayed = std::exchange(next_delayed, next_delayed + root.delayed);
    root.first_row = std::exchange(border_rows_, border_rows_ + settled.fronts[f].border);
    if (root.border > 0) {
      root.pieces = engine_->take_contribution(f);
    } else if (root.delayed > 0) {
      throw no_pivot_in(names_[delayed(root, true).front()], request.index_base);
    }
  }
  return counts;
}

template <class T>
std::span<const Index> Subtrees<T>::delayed(const Root& root, bool cols) const {
  const AssemblyTree& settled = engine_->settled_tree();
  return std::span(cols ? settled.col_order : settled.row_order).subspan(root.first_delayed, root.delayed);
}

template <class T>
Leftover<T> Subtrees<T>::take_leftover(Index f) {
  Root& root = roots_.at(f);
  std::vector<Index> all(root.delayed + root.border);
  std::iota(all.begin(), all.end(), 0);
  return {all, all, std::exchange(root.pieces, {})};
}

template <class T>
std::vector<Index> Subtrees<T>::delayed_names(Index f) const {
  std::vector<Index> names;
  for (const Index col : delayed(roots_.at(f), true)) names.push_back(names_[col]);
  return names;
}

template <class T>
View<T> Subtrees<T>::border(Index f) {
  const Root& root = roots_.at(f);
  return packed(borders_.data(), border_rows_, columns_).block(root.first_row, 0, root.delayed + root.border, columns_);
}

template <class T>
void Subtrees<T>::copy_borders(TaskGroup& group, const Data<T>& borders, bool outward) {
  Task task{.name = "copy borders", .data = {read_write(borders)}, .place = site_.place()};
  std::vector<std::pair<Block<T>, Block<T>>> pairs;
  for (const auto& [f, root] : roots_) {
    if (root.border == 0) continue;
    const Block<T> inside = engine_->solver().border_of(f);
    const Block<T> outside{borders, root.first_row, border_rows_, inside.rows, columns_};
    add_access(task.data, outward ? read(inside.data) : read_write(inside.data));
    pairs.push_back(outward ? std::pair(inside, outside) : std::pair(outside, inside));
  }
  if (pairs.empty()) return;
  group.submit(site_.devices.with_body(std::move(task), [pairs](TaskContext& c, TileKernels<T>& kernels) {
    for (const auto& [from, to] : pairs) kernels.copy(from.in(c), to.in(c), nullptr);
  }));
}

/// The engine takes a row of b where it eliminates it, so it knows nothing of the rows that the roots delayed.
template <class T>
void Subtrees<T>::forward(const Data<T>& b, Index columns, bool transposed) {
  columns_ = columns;
  const Data<T> borders = site_.runtime().adopt(std::vector<T>(Offset{border_rows_} * columns));
  TaskGroup group(site_.runtime());
  engine_->solver().forward(group, b, columns, transposed);
  copy_borders(group, borders, true);
  group.wait();

  const runtime::Acquired<T> sums = runtime::acquire(borders);
  const runtime::Acquired<T> given = runtime::acquire(b);
  borders_.assign(sums.begin(), sums.end());
  for (const auto& [f, root] : roots_) {
    const std::span<const Index> rows = delayed(root, transposed);
    for (Index i = 0; i < root.delayed; ++i) {
      for (Index j = 0; j < columns; ++j) border(f)(i, j) += packed(given.data(), order_, columns)(rows[i], j);
    }
  }
}

template <class T>
void Subtrees<T>::backward(const Data<T>& x, bool transposed) {
  TaskGroup group(site_.runtime());
  copy_borders(group, site_.runtime().adopt(std::vector<T>(borders_)), false);
  engine_->solver().backward(group, x, transposed);
  group.wait();

  const runtime::Acquired<T> solution = runtime::acquire(x, runtime::Mode::read_write);
  for (const auto& [f, root] : roots_) {
    const std::span<const Index> rows = delayed(root, !transposed);
    for (Index i = 0; i < root.delayed; ++i) {
      for (Index j = 0; j < columns_; ++j) packed(solution.data(), order_, columns_)(rows[i], j) = border(f)(i, j);
    }
  }
}

template <class T>
Determinant<T> Subtrees<T>::determinant() {
  const AssemblyTree& settled = engine_->settled_tree();
  const Data<T> pivots = engine_->solver().pivots();
  return determinant_of<T>(runtime::acquire(pivots).span().first(eliminated_), settled.row_order, settled.col_order,
                           {});
}

#define SLUICE_INSTANTIATE(T) template class Subtrees<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
