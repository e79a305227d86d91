#include "distributed/equations.hpp"

#include "core/distinct.hpp"
#include "core/loops.hpp"
#include "factor/determinant.hpp"

namespace sluice::distributed {

Cutter::Cutter(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling, const AssemblyTree& tree,
               const Mapping& mapping, int ranks)
    : rt_(rt), pattern_(pattern), scaling_(scaling), tree_(tree), mapping_(mapping), strays_(ranks) {
  find_pieces();
  rows_ = side_of(tree.row_order, ranks);
  if (tree.col_order != tree.row_order) cols_ = side_of(tree.col_order, ranks);
  scan_entries();
  complete_borders();
}

void Cutter::find_pieces() {
  for (Index f = 0; f < count(tree_.fronts); ++f) {
    const Front& front = tree_.fronts[f];
    if (front.parent != none && mapping_.owner[front.parent] != none) continue;
    pieces_.push_back(
        {pieces_.empty() ? 0 : pieces_.back().root + 1, f, front.first_pivot + front.pivots, {mapping_.owner[f]}});
  }
  const auto piece_of = [&](Index root) { return std::ranges::lower_bound(pieces_, root, {}, &Piece::root); };
  for (const SharedFront& shared : mapping_.shared) piece_of(shared.front)->grid = shared.grid;
  for (Piece& piece : pieces_) {
    const Index parent = tree_.fronts[piece.root].parent;
    if (parent != none) piece.parent = static_cast<Index>(piece_of(parent) - pieces_.begin());
  }
}

Index Cutter::piece_at(Index place) const {
  return static_cast<Index>(std::ranges::upper_bound(pieces_, place, {}, &Piece::end) - pieces_.begin());
}

auto Cutter::side_of(const Array<Index>& order, int ranks) const -> Side {
  Side side{Array<Home>(order.size()), inverse_permutation(rt_, order), std::vector<Array<Index>>(ranks)};
  std::vector<Index> sizes(ranks);
  for (Index place = 0; const Piece& piece : pieces_) {
    sizes[piece.grid.first] += piece.end - place;
    while (place < piece.end) side.homes[order[place++]].rank = piece.grid.first;
  }
  for (int rank = 0; rank < ranks; ++rank) side.of_rank[rank].reserve(sizes[rank]);
  for (Index i = 0; i < count(order); ++i) {
    Array<Index>& own = side.of_rank[side.homes[i].rank];
    side.homes[i].index = count(own);
    own.push_back(i);
  }
  return side;
}

/// Finds the few entries that join two pieces. The later of the two is then a shared front.
void Cutter::scan_entries() {
  const std::vector<Index> cuts = even_cuts(rt_, pattern_.starts);
  std::vector<Array<Spot>> found(cuts.size() - 1);
  runtime::parallel_for(rt_, count(found), [&](Offset run) {
    for (Index i = cuts[run]; i < cuts[run + 1]; ++i) {
      const Index piece = piece_at(rows().places[i]);
      const Index begin = piece == 0 ? 0 : pieces_[piece - 1].end;
      for (Index k = 0; const Index j : pattern_.row(i)) {
        if (cols().places[j] < begin || cols().places[j] >= pieces_[piece].end) found[run].emplace_back(i, k);
        ++k;
      }
    }
  });
  for (const Array<Spot>& spots : found) {
    for (const auto& [i, k] : spots) {
      const Index j = pattern_.row(i)[k];
      const auto [earlier, later] = std::minmax(rows().places[i], cols().places[j]);
      pieces_[piece_at(earlier)].border.push_back(later);
      if (cols().homes[j].rank != rows().homes[i].rank) strays_[cols().homes[j].rank].emplace_back(i, k);
    }
  }
}

/// A border has both pivots of a pair or neither, and passes on what its parent does not eliminate.
void Cutter::complete_borders() {
  for (Piece& piece : pieces_) {
    for (Index k = 0, size = tree_.pairs.empty() ? 0 : count(piece.border); k < size; ++k) {
      const Index place = piece.border[k];
      if (tree_.pairs[place] != 0) piece.border.push_back(place + 1);
      if (tree_.pairs[place - 1] != 0) piece.border.push_back(place - 1);
    }
    sort_and_thin(piece.border);
    if (count(piece.border) != tree_.fronts[piece.root].border)
      throw std::logic_error("the border of a front is not that of its entries");
    if (piece.parent == none) continue;
    Piece& parent = pieces_[piece.parent];
    parent.border.insert(parent.border.end(), std::ranges::lower_bound(piece.border, parent.end), piece.border.end());
  }
}

bool Cutter::turns_sign() const {
  if (&rows() == &cols()) return false;
  Array<Index> all_rows, all_cols;
  for (const Array<Index>& own : rows().of_rank) append(all_rows, own);
  for (const Array<Index>& own : cols().of_rank) append(all_cols, own);
  return differ_oddly(all_rows, all_cols);
}

/// Cuts out what one rank needs.
class Cutter::Rank {
 public:
  Rank(const Cutter& whole, int rank) : whole_(whole), tree_(whole.tree_), rank_(rank) {}

  RankPlan cut() && {
    find_ghosts();
    name_side(whole_.rows(), tree_.row_order, whole_.scaling_.rows, own_.rows, own_.ghost_rows, own_.scaling.rows);
    name_side(whole_.cols(), tree_.col_order, whole_.scaling_.cols, own_.cols, own_.ghost_cols, own_.scaling.cols);
    copy_rows();
    copy_pieces();
    return {std::move(own_), std::move(branch_)};
  }

 private:
  bool holds(Index piece) const { return piece != none && whole_.pieces_[piece].grid.contains(rank_); }
  Index first_place(const Piece& piece) const { return tree_.fronts[piece.first_front].first_pivot; }

  Index number_in(const Side& side, const Array<Home>& ghosts, Index name) const {
    const Home home = side.homes[name];
    if (home.rank == rank_) return home.index;
    return own_.size() + static_cast<Index>(std::ranges::lower_bound(ghosts, home) - ghosts.begin());
  }
  Index row_number(Index i) const { return number_in(whole_.rows(), own_.ghost_rows, i); }
  Index col_number(Index j) const { return number_in(whole_.cols(), own_.ghost_cols, j); }

  /// An own row of a subtree reaches only the fronts above it, so the rows of the shared fronts tell all.
  void find_ghosts() {
    const Side& cols = whole_.cols();
    guest_entries_ = whole_.strays_[rank_];
    for (const auto& [i, k] : guest_entries_) ghosts_.push_back(whole_.rows().places[i]);
    for (const Piece& piece : whole_.pieces_) {
      if (!whole_.is_shared(piece) || !piece.grid.contains(rank_)) continue;
      const bool is_own = piece.grid.first == rank_;
      for (Index place = first_place(piece); place < piece.end; ++place) {
        const Index i = tree_.row_order[place];
        if (!is_own) ghosts_.push_back(place);
        for (Index k = 0; const Index j : whole_.pattern_.row(i)) {
          if (is_own && cols.homes[j].rank != rank_) ghosts_.push_back(cols.places[j]);
          if (!is_own && holds(whole_.piece_at(cols.places[j]))) guest_entries_.emplace_back(i, k);
          ++k;
        }
      }
    }
    sort_and_thin(ghosts_);
    sort_and_thin(guest_entries_);
  }

  void name_side(const Side& side, const Array<Index>& order, const Array<std::int16_t>& exponents, Array<Index>& names,
                 Array<Home>& ghosts, Array<std::int16_t>& own_exponents) const {
    for (const Index place : ghosts_) ghosts.push_back(side.homes[order[place]]);
    std::ranges::sort(ghosts);
    names.reserve(side.of_rank[rank_].size() + ghosts.size());
    append(names, side.of_rank[rank_]);
    for (const Home& ghost : ghosts) names.push_back(side.of_rank[ghost.rank][ghost.index]);
    own_exponents = tabulate<std::int16_t>(whole_.rt_, count(names), [&](Index k) { return exponents[names[k]]; });
  }

  void copy_rows() {
    const SparseRows& from = whole_.pattern_;
    SparseRows& to = own_.pattern;
    const auto entries_of = [&](Index i) {
      return std::span(std::ranges::lower_bound(guest_entries_, i, {}, &Spot::first),
                       std::ranges::upper_bound(guest_entries_, i, {}, &Spot::first));
    };
    to.starts.reserve(own_.rows.size() + 1);
    for (const Index i : own_.rows) {
      to.starts.push_back(to.entries() + (to.order() < own_.size() ? count(from.row(i)) : count(entries_of(i))));
    }
    to.cols.resize(to.entries());
    for_each_row(whole_.rt_, std::span(to.starts).first(own_.size() + 1), [&](Index k) {
      std::ranges::transform(from.row(own_.rows[k]), to.cols.data() + to.starts[k],
                             [&](Index j) { return col_number(j); });
    });
    for (Offset next = to.starts[own_.size()]; const Index i : std::span(own_.rows).subspan(own_.size())) {
      for (const Spot& spot : entries_of(i)) {
        to.cols[next++] = col_number(from.row(i)[spot.second]);
        own_.ghost_entries.push_back(spot.second);
      }
    }
  }

  void copy_pieces() {
    AssemblyTree& tree = branch_.tree;
    auto ghost = ghosts_.begin();
    for (Index p = 0; p < count(whole_.pieces_); ++p) {
      const Piece& piece = whole_.pieces_[p];
      if (!holds(p) && !holds(piece.parent)) continue;
      const auto later_ghost = std::lower_bound(ghost, ghosts_.end(), piece.end);
      if (!holds(p)) add_stump(piece, {ghost, later_ghost});
      for (Index f = piece.first_front; holds(p) && f <= piece.root; ++f) {
        const Front& front = tree_.fronts[f];
        add_front(f, front.pivots, tree_.children_of(f));
        for (Index k = front.first_pivot; k < front.first_pivot + front.pivots; ++k) add_pivot(k, true);
      }
      ghost = later_ghost;
    }
    tree.child_starts.push_back(count(tree.children));
    for (SharedFront shared : whole_.mapping_.shared) {
      shared.front = front_number(shared.front);
      if (shared.front != none) branch_.mapping.shared.push_back(shared);
    }
  }

  /// Or `none`.
  Index front_number(Index f) const {
    const Array<Index>& originals = branch_.originals;
    const auto found = std::ranges::lower_bound(originals, f);
    return found != originals.end() && *found == f ? static_cast<Index>(found - originals.begin()) : none;
  }

  void add_front(Index f, Index pivots, std::span<const Index> children) {
    AssemblyTree& tree = branch_.tree;
    const Offset first_map = tree.fronts.empty() ? 0 : tree.fronts.back().first_map + tree.fronts.back().border;
    tree.child_starts.push_back(count(tree.children));
    for (const Index child : children)
      tree.fronts[tree.children.emplace_back(front_number(child))].parent = count(tree.fronts);
    if (tree_.is_open(f)) tree.open_fronts = {count(tree.fronts)};
    tree.fronts.push_back({pivots, tree_.fronts[f].border, none, count(tree.row_order), first_map, 0});
    branch_.originals.push_back(f);
    branch_.mapping.owner.push_back(whole_.mapping_.owner[f]);
  }

  void add_pivot(Index place, bool may_pair) {
    branch_.tree.row_order.push_back(row_number(tree_.row_order[place]));
    branch_.tree.col_order.push_back(col_number(tree_.col_order[place]));
    if (!tree_.pairs.empty()) branch_.tree.pairs.push_back(may_pair ? tree_.pairs[place] : 0);
  }

  void add_stump(const Piece& piece, std::span<const Index> ghosts) {
    add_front(piece.root, count(ghosts) + 1, {});
    for (const Index place : ghosts) add_pivot(place, false);
    SparseRows& rows = branch_.made_up;
    branch_.tree.row_order.push_back(count(own_.rows) + rows.order());
    branch_.tree.col_order.push_back(count(own_.rows) + rows.order());
    if (!tree_.pairs.empty()) branch_.tree.pairs.push_back(0);
    for (const Index place : piece.border) rows.cols.push_back(col_number(tree_.col_order[place]));
    std::sort(rows.cols.begin() + rows.entries(), rows.cols.end());
    rows.starts.push_back(std::ssize(rows.cols));
  }

  const Cutter& whole_;
  const AssemblyTree& tree_;
  const int rank_;
  Array<Index> ghosts_;        ///< Their places, ascending.
  Array<Spot> guest_entries_;  ///< Those of the ghost rows, sorted.
  Equations own_;
  Branch branch_;
};

RankPlan Cutter::cut(int rank) const { return Rank(*this, rank).cut(); }

}  // namespace sluice::distributed
