#include "spread/rank_planner.hpp"

#include <map>

#include "core/distinct.hpp"
#include "core/scans.hpp"
#include "distributed/collectives.hpp"
#include "spread/lookup.hpp"
#include "symbolic/amalgamation.hpp"
#include "symbolic/kept.hpp"

namespace sluice::spread {
namespace {

using distributed::Branch;

/// Those entries of the pattern for which `keep(i, j)` holds, in sorted rows.
template <class Keep>
SparseRows entries_where(const SparseRows& pattern, Keep keep) {
  SparseRows kept;
  kept.cols.reserve(pattern.entries());
  for (Index i = 0; i < pattern.order(); ++i) {
    std::ranges::copy_if(pattern.row(i), std::back_inserter(kept.cols), [&](Index j) { return keep(i, j); });
    std::sort(kept.cols.begin() + kept.entries(), kept.cols.end());
    kept.starts.push_back(std::ssize(kept.cols));
  }
  return kept;
}

/// Appends a front that has no parent yet, and makes it that of `children`.
void add_front(AssemblyTree& tree, std::span<const Index> pivots, Index border, std::span<const Index> children) {
  const Offset first_map = tree.fronts.empty() ? 0 : tree.fronts.back().first_map + tree.fronts.back().border;
  for (const Index child : children) tree.fronts[child].parent = count(tree.fronts);
  tree.fronts.push_back({count(pivots), border, none, count(tree.row_order), first_map, 0});
  append(tree.children, children);
  tree.child_starts.push_back(count(tree.children));
  append(tree.row_order, pivots);
}

/// Appends a forest as one subtree, with this border: its last root adopts the others.
void add_forest(AssemblyTree& tree, const AssemblyTree& forest, Index border) {
  const Index before = count(tree.fronts);
  const Index last = count(forest.fronts) - 1;
  std::vector<Index> roots, children;
  for (Index f = 0; f <= last; ++f) {
    const Front& front = forest.fronts[f];
    children = f == last ? roots : std::vector<Index>();
    for (const Index child : forest.children_of(f)) children.push_back(before + child);
    add_front(tree, std::span(forest.row_order).subspan(front.first_pivot, front.pivots),
              f == last ? border : front.border, children);
    if (front.parent == none) roots.push_back(before + f);
  }
}

}  // namespace

RankPlanner::RankPlanner(runtime::Communicator& comm, std::span<const Index> firsts, Delivery delivery)
    : comm_(comm),
      rt_(comm.runtime()),
      pieces_(std::move(delivery.pieces)),
      members_(pieces_.size()),
      borders_(pieces_.size()) {
  Array<Index> wanted = delivery.rows.cols;
  append(wanted, delivery.names);
  for (const Stray& stray : delivery.strays) append(wanted, std::array{stray.row, stray.col});
  const Lookup lookup(comm, firsts, std::move(wanted));
  const Array<Seat> seats = lookup.fetch(delivery.seats);
  const SparseRows rows{std::move(delivery.rows.starts), lookup.slots_of(rt_, delivery.rows.cols)};
  const Array<Index> row_slots = lookup.slots_of(rt_, delivery.names);

  // Marks with 0 the unknowns that need a number: those of held pieces, and those that touch an own row or column.
  Array<Index> numbers(seats.size(), none);
  for (Index r = 0; r < rows.order(); ++r) {
    numbers[row_slots[r]] = 0;
    if (seats[row_slots[r]].home.rank != comm.rank()) continue;
    for (const Index slot : rows.row(r)) numbers[slot] = 0;
  }
  for (const Stray& stray : delivery.strays) numbers[lookup.slot_of(stray.row)] = 0;
  name_unknowns(lookup.names(), seats, numbers);

  SparseRows& pattern = equations_.pattern;
  pattern.cols.reserve(rows.entries() + delivery.strays.size());
  const auto add_ghost_entry = [&](Index slot, Index place) {
    pattern.cols.push_back(numbers[slot]);
    equations_.ghost_entries.push_back(place);
  };
  for (Index i = 0; i < count(equations_.rows); ++i) {
    const Index name = equations_.rows[i];
    if (holds(piece_of_[i])) {
      const auto r = static_cast<Index>(std::ranges::lower_bound(delivery.names, name) - delivery.names.begin());
      for (Index place = 0; const Index slot : rows.row(r)) {
        if (i < equations_.size()) {
          pattern.cols.push_back(numbers[slot]);
        } else if (holds(seats[slot].piece)) {
          add_ghost_entry(slot, place);
        }
        ++place;
      }
    }
    auto stray = std::ranges::lower_bound(delivery.strays, name, {}, &Stray::row);
    for (; stray != delivery.strays.end() && stray->row == name; ++stray)
      add_ghost_entry(lookup.slot_of(stray->col), stray->place);
    pattern.starts.push_back(std::ssize(pattern.cols));
  }
}

/// The arrays go by slots. It fills in the `numbers` that are not `none`.
void RankPlanner::name_unknowns(const Array<Index>& names, const Array<Seat>& seats, Array<Index>& numbers) {
  Array<Index> slots = indices_where(rt_, count(numbers), [&](Index slot) { return numbers[slot] != none; });
  const auto is_own = [&](Index slot) { return seats[slot].home.rank == comm_.rank(); };
  std::sort(std::stable_partition(slots.begin(), slots.end(), is_own), slots.end(),
            [&](Index a, Index b) { return seats[a].home < seats[b].home; });
  for (const Index slot : slots) {
    const Seat& seat = seats[slot];
    numbers[slot] = count(equations_.rows);
    members_[seat.piece].push_back(numbers[slot]);
    piece_of_.push_back(seat.piece);
    equations_.rows.push_back(names[slot]);
    equations_.scaling.rows.push_back(seat.row_exponent);
    equations_.scaling.cols.push_back(seat.col_exponent);
    if (!is_own(slot)) equations_.ghost_rows.push_back(seat.home);
  }
  equations_.cols = equations_.rows;
  equations_.ghost_cols = equations_.ghost_rows;
}

Index RankPlanner::own_part() const {
  const auto found = std::ranges::find(pieces_, RankGroup{comm_.rank()}, &Piece::group);
  return found == pieces_.end() ? none : static_cast<Index>(found - pieces_.begin());
}

void RankPlanner::order_part(const Options& options, Machine machine, bool complex) {
  const Index part = own_part();
  if (part == none) return;
  const SparseRows& pattern = equations_.pattern;
  const auto is_inside = [&](Index i) { return piece_of_[i] == part; };
  part_ =
      plan_diagonal_pivots(rt_, entries_where(pattern, [&](Index i, Index j) { return is_inside(i) && is_inside(j); }),
                           complex, options, machine);
  const Array<Index> outside = indices_where(rt_, pattern.order(), std::not_fn(is_inside));
  if (outside.empty()) return;
  keep_last(rt_, entries_where(pattern, [&](Index i, Index j) { return is_inside(i) || is_inside(j); }), outside,
            part_);
  part_.work.entries -= square(count(outside));
  part_.columns = {};
}

/// A piece's first rank tells its border to those ranks of its parent that do not hold it.
void RankPlanner::find_borders() {
  for (Index i = 0; i < equations_.pattern.order(); ++i) {
    for (const Index j : equations_.pattern.row(i)) {
      const auto [earlier, later] = piece_of_[i] < piece_of_[j] ? std::pair(i, j) : std::pair(j, i);
      if (piece_of_[i] != piece_of_[j] && holds(piece_of_[earlier])) borders_[piece_of_[earlier]].push_back(later);
    }
  }
  std::map<Index, Index> in_separators;  // by name
  for (Index p = 0; p < count(pieces_); ++p) {
    if (!holds(p) || pieces_[p].is_part()) continue;
    for (const Index i : members_[p]) in_separators.emplace(equations_.rows[i], i);
  }

  for (Index p = 0; p < count(pieces_); ++p) {
    const Piece& piece = pieces_[p];
    if (!knows(p) || piece.parent == none) continue;
    Array<Index>& border = borders_[p];
    if (!holds(p)) {
      for (const Index name : comm_.take<Index>(piece.group.first)) border.push_back(in_separators.at(name));
    }
    sort_and_thin(border);
    std::ranges::copy_if(border, std::back_inserter(borders_[piece.parent]),
                         [&](Index i) { return piece_of_[i] != piece.parent; });
    if (piece.group.first != comm_.rank()) continue;
    std::vector<Index> names;
    for (const Index i : border) names.push_back(equations_.rows[i]);
    const RankGroup above = pieces_[piece.parent].group;
    for (int rank = above.first; rank < above.first + above.size; ++rank) {
      if (!piece.is_held_by(rank)) comm_.post(names, rank);
    }
  }
}

Workload RankPlanner::order(const Options& options, Machine machine, bool complex) {
  order_part(options, machine, complex);
  find_borders();
  Workload own = part_.work;
  own.order = equations_.size();
  for (Index p = 0; p < count(pieces_); ++p) {
    if (!holds(p) || pieces_[p].is_part()) continue;
    own.depth += pieces_[p].size;
    if (pieces_[p].group.first != comm_.rank()) continue;
    own.flops += factor_flops(pieces_[p].size, count(borders_[p]));
    own.entries += factor_entries(pieces_[p].size, count(borders_[p]));
  }
  const auto joined = [&](const Workload& a, const Workload& b) {
    return Workload{a.flops + b.flops, a.entries + b.entries, a.order + b.order, complex, std::max(a.depth, b.depth)};
  };
  return distributed::reduce_for_all(comm_, distributed::all_ranks(comm_), std::vector{own}, joined).front();
}

AssemblyTree RankPlanner::fronts_of_part(const distributed::Cluster& cluster) {
  if (own_part() == none) return {};
  const Elimination part = std::move(part_);
  return amalgamate(rt_, part.tree, part.row_order, part.col_order, front_costs(cluster.complex, cluster.machine));
}

Array<Index> RankPlanner::ghosts_below(Index stump) const {
  Array<Index> ghosts;
  for (Index p = stump; p >= 0 && pieces_[stump].group.contains(pieces_[p].group); --p) append(ghosts, members_[p]);
  return ghosts;
}

distributed::RankPlan RankPlanner::plan(const distributed::Cluster& cluster, Symmetry symmetry) && {
  const AssemblyTree forest = fronts_of_part(cluster);
  std::vector<Index> forest_sizes(comm_.size());
  forest_sizes[comm_.rank()] = count(forest.fronts);
  forest_sizes = distributed::reduce_for_all(comm_, distributed::all_ranks(comm_), forest_sizes, std::plus<>());

  Branch branch;
  AssemblyTree& tree = branch.tree;
  tree.child_starts = {0};
  tree.symmetry = symmetry;
  std::vector<std::vector<Index>> children(pieces_.size());
  for (Index p = 0, all_fronts = 0; p < count(pieces_); ++p) {
    const Piece& piece = pieces_[p];
    const Index border = count(borders_[p]);
    all_fronts += piece.is_part() ? forest_sizes[piece.group.first] : 1;
    if (!knows(p)) continue;
    if (holds(p)) {
      piece.is_part() ? add_forest(tree, forest, border) : add_front(tree, members_[p], border, children[p]);
    } else {
      Array<Index> pivots = ghosts_below(p);
      pivots.push_back(count(equations_.rows) + branch.made_up.order());
      add_front(tree, pivots, border, {});
      append(branch.made_up.cols, borders_[p]);
      branch.made_up.starts.push_back(std::ssize(branch.made_up.cols));
    }
    const Index root = count(tree.fronts) - 1;
    for (Index f = count(branch.originals); f <= root; ++f) branch.originals.push_back(all_fronts - 1 - (root - f));
    branch.mapping.owner.resize(root + 1, piece.is_part() ? piece.group.first : none);
    if (!piece.is_part())
      branch.mapping.shared.push_back(share_front(tree, root, piece.group.first, piece.group.size, cluster));
    if (piece.parent != none) children[piece.parent].push_back(root);
  }
  sort_by_turn(branch.mapping.shared);
  tree.col_order = tree.row_order;
  return {std::move(equations_), std::move(branch)};
}

}  // namespace sluice::spread
