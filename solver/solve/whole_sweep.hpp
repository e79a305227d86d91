// A solve with a small tree on one thread. All fronts work in one vector, which has a row for each pivot.
#pragma once

#include <optional>

#include "core/machine_model.hpp"
#include "core/scaling.hpp"
#include "factor/view.hpp"
#include "sluice/kernels/sweep.hpp"

namespace sluice {

/// It stays good for later factors as long as they are laid out in the same way.
template <class T>
class WholeSweep {
 public:
  /// Whether factors with so many entries can be solved with in this way, and would gain nothing from more threads.
  static bool suits(const Partition& partition, Offset entries) {
    const auto is_subtree = [](const Part& part) { return part.schedule == Part::Schedule::subtree; };
    return std::ranges::all_of(partition.parts, is_subtree) &&
           (partition.parts.size() == 1 || entries < model::least_shared_solve_entries);
  }

  /// Keeps a reference to `scaling`.
  WholeSweep(const FactorView<T>& view, const Scaling& scaling)
      : view_(view), tree_(view.structure.tree), scaling_(scaling), w_(tree_.row_order.size()) {
    Index largest = 0;
    for (const Front& front : tree_.fronts) largest = std::max(largest, front.order());
    scratch_.resize(largest);
  }

  /// See `Factorization::solve_at_once`.
  void solve(const T* b, T* x, bool transposed) {
    const Index n = count(w_);
    const Index parts = count(view_.partition.parts);
    const auto [forward, backward] = view_.form.passes(transposed);
    kernels::cpu::load_vectors<T>(packed(b, n, 1), numbering(forward), n, packed(w_.data(), n, 1));
    for (Index p = 0; p < parts; ++p) sweep(forward.triangle, p);
    for (Index p = parts - 1; p >= 0; --p) sweep(backward.triangle, p);
    kernels::cpu::store_vectors<T>(packed(w_.data(), n, 1), numbering(backward), packed(x, n, 1));
  }

 private:
  kernels::Numbering numbering(Substitution step) const {
    if (is_lower(step.triangle)) return {tree_.row_order.data(), scaling_.rows.data(), step.conjugated};
    return {tree_.col_order.data(), scaling_.cols.data(), step.conjugated};
  }

  void sweep(kernels::Triangle triangle, Index p) {
    const Front& first = tree_.fronts[view_.partition.parts[p].begin];
    const Front& last = tree_.fronts[view_.partition.parts[p].end - 1];
    const Array<Index>& borders = borders_for(triangle);
    kernels::cpu::sweep_fronts<T>(triangle, tree_.symmetry, std::get<SubtreeFactors<T>>(view_.factors[p]).fronts,
                                  last.first_pivot + last.pivots - first.first_pivot,
                                  {borders.data() + first.first_map, borders.data() + last.first_map + last.border},
                                  packed(w_.data() + first.first_pivot, count(w_) - first.first_pivot, 1),
                                  scratch_.data());
  }

  /// For each entry of the index maps, its row of the vector, counted from the first pivot of its front's part.
  const Array<Index>& borders_for(kernels::Triangle triangle) {
    const bool of_rows = is_lower(triangle) || tree_.col_maps.empty();
    std::optional<Array<Index>>& kept = borders_[of_rows ? 0 : 1];
    if (kept) return *kept;
    const auto origin = [&](Index f) {
      return tree_.fronts[view_.partition.parts[view_.partition.part_of[f]].begin].first_pivot;
    };
    Array<Index> rows = of_rows ? tree_.row_maps : tree_.col_maps;
    for (Index f = count(tree_.fronts) - 1; f >= 0; --f) {
      const Front& front = tree_.fronts[f];
      if (front.parent == none) continue;
      const Front& parent = tree_.fronts[front.parent];
      const Index own = origin(f);
      const Index parents = origin(front.parent);
      for (Index& row : std::span(rows).subspan(front.first_map, front.border)) {
        const bool is_pivot = row < parent.pivots;
        row = (is_pivot ? parent.first_pivot + row : parents + rows[parent.first_map + row - parent.pivots]) - own;
      }
    }
    return kept.emplace(std::move(rows));
  }

  const FactorView<T> view_;
  const AssemblyTree& tree_;
  const Scaling& scaling_;
  Array<T> w_;
  Array<T> scratch_;
  std::optional<Array<Index>> borders_[2];
};

}  // namespace sluice
