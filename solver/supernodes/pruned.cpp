#include "supernodes/pruned.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/entry.hpp"
#include "supernodes/substitution.hpp"

namespace sluice {

/// Columns that are solved together.
template <class T>
struct PrunedSolver<T>::Group {
  std::vector<Index> columns;
  Array<Index> reach{};  ///< The nodes in which they are not zero, ascending.
  Index height = 0;      ///< The pivots of those.
  double entries = 0;    ///< Of the triangle, in those nodes.
  Array<T> values{};     ///< The solutions, in the rows of those pivots.

  View<T> view() const { return kernels::packed(const_cast<T*>(values.data()), height, count(columns)); }
};

template <class T>
PrunedSolver<T>::PrunedSolver(runtime::Runtime& rt, const Supernodes<T>& factors, bool transposed)
    : rt_(rt),
      factors_(factors),
      transposed_(transposed),
      node_of_(factors.node_of_places()),
      row_places_(inverse_permutation(rt, factors.row_order)),
      col_places_(inverse_permutation(rt, factors.col_order)) {}

template <class T>
auto PrunedSolver<T>::make_groups(const Sides<T>& sides, bool of_b) const -> std::vector<Group> {
  constexpr Index width = 48;
  const Array<Index>& places = goes_by_rows(of_b) ? row_places_ : col_places_;
  std::vector<std::pair<Index, Index>> firsts;
  for (Index j = 0; j < sides.columns(); ++j) {
    Index first = factors_.order();
    for (const Index i : sides.pattern.row(j)) first = std::min(first, places[i]);
    firsts.emplace_back(first, j);
  }
  std::ranges::sort(firsts);
  std::vector<Group> groups((firsts.size() + width - 1) / width);
  for (Index k = 0; k < count(firsts); ++k) groups[k / width].columns.push_back(firsts[k].second);

  runtime::parallel_for(rt_, count(groups), [&](Offset g) {
    Group& group = groups[g];
    std::vector<bool> reached(factors_.nodes.size());
    const auto visit = [&](Index place) {
      if (reached[node_of_[place]]) return;
      reached[node_of_[place]] = true;
      group.reach.push_back(node_of_[place]);
    };
    for (const Index j : group.columns) {
      for (const Index i : sides.pattern.row(j)) visit(places[i]);
    }
    for (std::size_t k = 0; k < group.reach.size(); ++k) {
      const Supernode<T>& node = factors_.nodes[group.reach[k]];
      const std::span<const Index> border = goes_by_rows(of_b) ? factors_.rows_of(node) : factors_.cols_of(node);
      for (const Index place : border) visit(place);
      group.height += node.pivots;
      group.entries += node.pivots * (node.pivots / 2.0 + count(border));
    }
    std::ranges::sort(group.reach);
  });
  return groups;
}

/// Of a Hermitian matrix, x is the conjugate of inverse(L)' R times the conjugate that `divide` leaves. For its
/// transpose, which is its conjugate, b is conjugated instead.
template <class T>
void PrunedSolver<T>::substitute(const Sides<T>& sides, bool of_b, Group& group) const {
  const bool by_rows = goes_by_rows(of_b);
  const bool conjugated = of_b && transposed_ && factors_.symmetry == Symmetry::hermitian;
  Array<Index> rows(factors_.order());  // only those in the reach are set
  for (Index next = 0; const Index s : group.reach) {
    for (Index place = factors_.nodes[s].first; place < factors_.nodes[s].end(); ++place) rows[place] = next++;
  }
  group.values.assign(Offset{group.height} * count(group.columns), T{});
  const View<T> w = group.view();
  for (Index j = 0; j < w.cols; ++j) {
    const Index column = group.columns[j];
    for (Offset k = sides.pattern.starts[column]; k < sides.pattern.starts[column + 1]; ++k) {
      const Index i = sides.pattern.cols[k];
      const int exponent = (by_rows ? factors_.scaling.rows : factors_.scaling.cols)[i];
      w(rows[(by_rows ? row_places_ : col_places_)[i]], j) +=
          kernels::conjugate_if(conjugated, kernels::scaled(sides.values[k], of_b ? exponent : 0));
    }
  }
  Substituter<T> substituter(factors_, w, rows.data());
  for (const Index s : group.reach) {
    substituter.step(factors_.nodes[s], by_rows ? kernels::Triangle::lower : kernels::Triangle::upper_transposed);
    if (of_b && factors_.is_symmetric()) substituter.divide(factors_.nodes[s]);
  }
}

/// One product for each run of nodes that follow each other in both groups.
template <class T>
void PrunedSolver<T>::multiply(const Group& of_rows, const Group& of_b, View<T> x) const {
  std::vector<T> sums(of_rows.columns.size() * of_b.columns.size());
  const View<T> negated = kernels::packed(sums.data(), count(of_rows.columns), count(of_b.columns));
  auto left = of_rows.reach.begin();
  auto right = of_b.reach.begin();
  const auto both_go_on = [&] { return left != of_rows.reach.end() && right != of_b.reach.end(); };
  for (Index left_row = 0, right_row = 0; both_go_on();) {
    Index run = 0;
    for (; both_go_on() && *left == *right; ++left, ++right) run += factors_.nodes[*left].pivots;
    if (run > 0) {
      kernels::cpu::subtract_transposed_product<T>(of_rows.view().row_range(left_row, left_row + run),
                                                   of_b.view().row_range(right_row, right_row + run), negated);
      left_row += run;
      right_row += run;
    } else if (*left < *right) {
      left_row += factors_.nodes[*left++].pivots;
    } else {
      right_row += factors_.nodes[*right++].pivots;
    }
  }
  for (Index j = 0; j < negated.cols; ++j) {
    for (Index i = 0; i < negated.rows; ++i) x(of_rows.columns[i], of_b.columns[j]) = T{} - negated(i, j);
  }
}

template <class T>
bool PrunedSolver<T>::solve(const Sides<T>& b, std::span<const Index> rows, View<T> x, double most_share) const {
  const Sides<T> units{
      {tabulate<Offset>(rt_, count(rows) + 1, [](Offset k) { return k; }), Array<Index>(rows.begin(), rows.end())},
      Array<T>(rows.size(), T{1})};
  std::vector<Group> of_b = make_groups(b, true);
  std::vector<Group> of_rows = make_groups(units, false);

  double whole = 0;
  double pruned = 0;
  Index most_height = 0;
  for (const Supernode<T>& node : factors_.nodes)
    whole += 1.0 * b.columns() * node.pivots * (node.pivots + node.below + count(factors_.cols_of(node)));
  for (const Group& group : of_b) pruned += group.entries * count(group.columns);
  for (const Group& group : of_rows) {
    pruned += group.entries * count(group.columns);
    most_height = std::max(most_height, group.height);
  }
  for (const Group& group : of_b) pruned += 0.5 * std::min(group.height, most_height) * x.rows * count(group.columns);
  if (pruned > most_share * whole) return false;

  // The side with fewer columns is kept, and the groups of the other come and go.
  const bool keeps_b = b.columns() <= units.columns();
  std::vector<Group>& kept = keeps_b ? of_b : of_rows;
  std::vector<Group>& passing = keeps_b ? of_rows : of_b;
  runtime::parallel_for(rt_, count(kept), [&](Offset g) { substitute(keeps_b ? b : units, keeps_b, kept[g]); });
  runtime::parallel_for(rt_, count(passing), [&](Offset g) {
    Group group = std::move(passing[g]);
    substitute(keeps_b ? units : b, !keeps_b, group);
    for (const Group& other : kept) multiply(keeps_b ? group : other, keeps_b ? other : group, x);
  });

  const bool conjugated = !transposed_ && factors_.symmetry == Symmetry::hermitian;
  const Array<std::int16_t>& exponents = goes_by_rows(false) ? factors_.scaling.rows : factors_.scaling.cols;
  runtime::parallel_chunks(rt_, x.cols, 64, [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      for (Index i = 0; i < x.rows; ++i)
        x(i, j) = kernels::conjugate_if(conjugated, kernels::scaled(x(i, j), exponents[rows[i]]));
    }
  });
  return true;
}

#define SLUICE_INSTANTIATE(T) template class PrunedSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
