#include "supernodes/selected_inverse.hpp"

#include "core/loops.hpp"
#include "core/transpose.hpp"
#include "sluice/kernels/entry.hpp"
#include "supernodes/inverse_front.hpp"
#include "supernodes/pruned.hpp"

namespace sluice {
namespace {

/// Finds the position of a place among a node's pivots and border.
class Positions {
 public:
  explicit Positions(Index order) : positions_(order, 0) {}

  void enter(Index first, Index pivots, std::span<const Index> border) {
    std::tie(first_, pivots_, border_) = std::tie(first, pivots, border);
    for (Index i = 0; i < count(border); ++i) positions_[border[i]] = i;
  }
  /// Of a place from the node's first on; `none` if the node does not have it.
  Index of(Index place) const {
    if (place < first_ + pivots_) return place - first_;
    const Index i = positions_[place];
    return i < count(border_) && border_[i] == place ? pivots_ + i : none;
  }

 private:
  Array<Index> positions_;
  Index first_ = 0;
  Index pivots_ = 0;
  std::span<const Index> border_;
};

template <class T>
class Inverter {
  using Inverse = std::shared_ptr<runtime::Buffer<T>>;
  /// A wanted entry of the matrix: first by its places, and then by its positions in the node that holds it.
  struct Pick {
    Offset entry;
    Index row;
    Index col;
  };

 public:
  Inverter(runtime::Runtime& rt, const Supernodes<T>& factors, const SparseRows& wanted, std::span<T> values)
      : rt_(rt), factors_(factors), nodes_(factors.nodes), wanted_(wanted), values_(values) {}

  bool run() {
    const Array<Index> node_of = factors_.node_of_places();
    link_nodes(node_of);
    sort_picks(node_of);
    if (!find_positions()) return false;
    descend(count(nodes_), nullptr);
    solve_for_the_rest();
    return true;
  }

 private:
  /// The roots become the children of one more node, after the last.
  void link_nodes(const Array<Index>& node_of) {
    const Index top = count(nodes_);
    parents_ = tabulate<Index>(rt_, top, [&](Index s) {
      Index first = factors_.order();
      for (const Index place : factors_.rows_of(nodes_[s])) first = std::min(first, place);
      for (const Index place : factors_.cols_of(nodes_[s])) first = std::min(first, place);
      return first < factors_.order() ? node_of[first] : top;
    });
    children_ = group_by_key(rt_, top + 1, parents_, tabulate<Index>(rt_, top, [](Index s) { return s; })).pattern;
    work_.assign(top + 1, 0);
    for (Index s = 0; s < top; ++s) {
      work_[s] += (nodes_[s].pivots + 20.0) * static_cast<double>(square(nodes_[s].pivots + nodes_[s].below));
      work_[parents_[s]] += work_[s];
    }
  }

  /// An entry belongs to the first node that has its row or its column.
  void sort_picks(const Array<Index>& node_of) {
    const Array<Index> row_places = inverse_permutation(rt_, factors_.row_order);
    const Array<Index> col_places = inverse_permutation(rt_, factors_.col_order);
    const std::vector<Index> cuts = even_cuts(rt_, wanted_.starts);
    const auto for_each_pick = [&](auto visit) {
      runtime::parallel_for(rt_, count(cuts) - 1, [&](Offset run) {
        for (Index i = cuts[run]; i < cuts[run + 1]; ++i) {
          for (Offset k = wanted_.starts[i]; k < wanted_.starts[i + 1]; ++k) {
            const Pick pick{k, row_places[i], col_places[wanted_.cols[k]]};
            visit(run * count(nodes_) + node_of[std::min(pick.row, pick.col)], pick);
          }
        }
      });
    };
    Array<Offset> next(nodes_.size() * (cuts.size() - 1), 0);  // for each run of rows, and each node
    for_each_pick([&](Offset slot, const Pick& /*pick*/) { ++next[slot]; });
    pick_starts_.assign(nodes_.size() + 1, 0);
    for (Offset s = 0, total = 0; s < count(nodes_); pick_starts_[++s] = total) {
      for (Offset slot = s; slot < std::ssize(next); slot += count(nodes_)) total += std::exchange(next[slot], total);
    }
    picks_.resize(wanted_.entries());
    for_each_pick([&](Offset slot, const Pick& pick) { picks_[next[slot]++] = pick; });
  }

  std::span<Pick> picks_of(Index s) { return {picks_.data() + pick_starts_[s], picks_.data() + pick_starts_[s + 1]}; }

  /// Of the picks, and of each border in its parent. Returns whether all borders are there.
  bool find_positions() {
    row_maps_.resize(factors_.rows.size());
    col_maps_.resize(factors_.cols.size());
    std::atomic<bool> closed = true;
    runtime::parallel_chunks(rt_, count(nodes_), count(nodes_) / rt_.workers() + 1, [&](Index begin, Index end) {
      Positions rows(factors_.order());
      Positions cols(factors_.order());
      const auto map = [&](const Positions& positions, std::span<const Index> border, Index* to) {
        for (const Index place : border) {
          if ((*to++ = positions.of(place)) == none) closed = false;
        }
      };
      for (Index s = begin; s < end; ++s) {
        rows.enter(nodes_[s].first, nodes_[s].pivots, factors_.rows_of(nodes_[s]));
        cols.enter(nodes_[s].first, nodes_[s].pivots, factors_.cols_of(nodes_[s]));
        for (Pick& pick : picks_of(s)) pick = {pick.entry, rows.of(pick.row), cols.of(pick.col)};
        for (const Index c : children_.row(s)) {
          map(rows, factors_.rows_of(nodes_[c]), row_maps_.data() + nodes_[c].first_row);
          if (!factors_.is_symmetric()) map(cols, factors_.cols_of(nodes_[c]), col_maps_.data() + nodes_[c].first_col);
        }
      }
    });
    return closed;
  }

  View<T> view_of(Index s, const Inverse& inverse) const {
    const Index rows = nodes_[s].pivots + count(factors_.cols_of(nodes_[s]));
    return {inverse ? inverse->data() : nullptr, rows, nodes_[s].pivots + nodes_[s].below, (rows + 7) / 8 * 8};
  }

  /// Takes a subtree depth first, and forks where a node has several heavy children.
  void descend(Index root, Inverse above) {
    const double heavy = std::max(work_.back() / (16 * rt_.workers()), 1e6);
    Array<T> scratch;
    std::vector<std::pair<Index, Inverse>> stack;
    for (stack.emplace_back(root, std::move(above)); !stack.empty();) {
      const Index s = stack.back().first;
      const Inverse own = s < count(nodes_) ? invert(s, std::move(stack.back().second), scratch) : nullptr;
      stack.pop_back();
      const std::span<const Index> children = children_.row(s);
      if (rt_.workers() > 1 && std::ranges::count_if(children, [&](Index c) { return work_[c] > heavy; }) > 1) {
        runtime::parallel_for(rt_, count(children), [&](Offset k) { descend(children[k], own); });
      } else {
        for (const Index c : children) stack.emplace_back(c, own);
      }
    }
  }

  Inverse invert(Index s, Inverse above, Array<T>& scratch) {
    const Supernode<T>& node = nodes_[s];
    Inverse own = std::make_shared<runtime::Buffer<T>>(rt_, view_of(s, nullptr).stride * view_of(s, nullptr).cols);
    const View<T> z = view_of(s, own);
    if (above) {
      const View<T> parent = view_of(parents_[s], above);
      const Index* rows = row_maps_.data() + node.first_row;
      const Index* cols = factors_.is_symmetric() ? rows : col_maps_.data() + node.first_col;
      runtime::parallel_chunks(rt_, node.below, 4 * light_grain / z.rows, [&](Index begin, Index end) {
        for (Index j = begin; j < end; ++j) {
          const T* from = parent.column(rows[j]);
          std::transform(cols, cols + z.rows - node.pivots, z.column(node.pivots + j) + node.pivots,
                         [from](Index i) { return from[i]; });
        }
      });
      above.reset();
    }
    invert_supernode(rt_, node, factors_.symmetry, z, scratch);
    for (const Pick& pick : picks_of(s)) {
      if (pick.row == none || pick.col == none) continue;
      const Index row = pick.row < node.pivots ? node.first + pick.row : factors_.rows_of(node)[pick.row - node.pivots];
      values_[pick.entry] = kernels::scaled(
          z(pick.col, pick.row), factors_.row_exponent(row) + factors_.scaling.cols[wanted_.cols[pick.entry]]);
    }
    return own;
  }

  /// The pattern of LU may lack a wanted entry that the matrix lacks too, such as one on the diagonal.
  void solve_for_the_rest() {
    constexpr std::size_t batch = 192;
    std::vector<Offset> rest;
    for (const Pick& pick : picks_) {
      if (pick.row == none || pick.col == none) rest.push_back(pick.entry);
    }
    if (rest.empty()) return;
    const PrunedSolver<T> solver(rt_, factors_, false);
    runtime::parallel_chunks(rt_, std::ssize(rest), batch, [&](Offset begin, Offset end) {
      Sides<T> units;
      std::vector<Index> rows;
      for (Offset k = begin; k < end; ++k) {
        units.pattern.cols.push_back(row_of_entry(wanted_.starts, rest[k]));
        units.pattern.starts.push_back(k + 1 - begin);
        units.values.push_back(1);
        rows.push_back(wanted_.cols[rest[k]]);
      }
      Array<T> block(square(count(rows)));
      solver.solve(units, rows, kernels::packed(block.data(), count(rows), count(rows)));
      for (Offset k = begin; k < end; ++k) values_[rest[k]] = block[(k - begin) * (count(rows) + 1)];
    });
  }

  runtime::Runtime& rt_;
  const Supernodes<T>& factors_;
  const Array<Supernode<T>>& nodes_;
  const SparseRows& wanted_;
  std::span<T> values_;
  Array<Index> parents_;
  SparseRows children_;
  Array<double> work_;  ///< Of each subtree.
  Array<Offset> pick_starts_;
  Array<Pick> picks_;
  Array<Index> row_maps_;  ///< The parent's position for each of `Supernodes::rows`.
  Array<Index> col_maps_;
};

}  // namespace

template <class T>
bool select_inverse(runtime::Runtime& rt, const Supernodes<T>& factors, const SparseRows& wanted, std::span<T> values) {
  return factors.blocks() == 1 && Inverter<T>(rt, factors, wanted, values).run();
}

#define SLUICE_INSTANTIATE(T) \
  template bool select_inverse(runtime::Runtime&, const Supernodes<T>&, const SparseRows&, std::span<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
