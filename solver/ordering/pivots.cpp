#include "ordering/pivots.hpp"

#include <utility>

#include "core/loops.hpp"

namespace sluice {
namespace {

/// A diagonal entry below this level is weak.
constexpr int weak_level = -4 * levels_a_bit;
/// The share of the entries off the diagonal that must have a mirror image for the pattern to be kept symmetric.
constexpr double least_symmetry = 0.9;

bool is_nearly_symmetric(runtime::Runtime& rt, const SparseRows& rows, const SparseRows& columns) {
  if (&rows == &columns) return true;
  std::atomic<Offset> mirrored = 0;
  std::atomic<Offset> diagonal = 0;
  for_row_runs(rt, rows.starts, [&](Index begin, Index end) {
    Offset mirrored_here = 0;
    Offset diagonal_here = 0;
    for (Index i = begin; i < end; ++i) {
      const std::span<const Index> column = columns.row(i);
      auto mirror = column.begin();
      for (const Index j : rows.row(i)) {
        while (mirror != column.end() && *mirror < j) ++mirror;
        (j == i ? diagonal_here : mirrored_here) += mirror != column.end() && *mirror == j;
      }
    }
    mirrored += mirrored_here;
    diagonal += diagonal_here;
  });
  return static_cast<double>(mirrored) >= least_symmetry * static_cast<double>(rows.entries() - diagonal);
}

/// In a network, such as a staggered grid, each strong unknown is an edge between at most two weak ones, and no weak
/// ones touch. Returns the ends of the edges, or nothing if the matrix is no network.
Array<std::array<Index, 2>> find_network(runtime::Runtime& rt, const ScaledLevels& matrix, const Array<int>& diagonal) {
  const SparseRows& pattern = matrix.pattern;
  Array<std::array<Index, 2>> ends(pattern.order());
  const Offset misfit = first_where(rt, pattern.order(), [&](Index i) {
    ends[i] = {none, none};
    const int most = diagonal[i] < weak_level ? 0 : 2;
    int found = 0;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      const Index j = pattern.cols[k];
      if (diagonal[j] >= weak_level || matrix.of_entry(i, k) < weak_level) continue;
      if (found == most) return true;
      ends[i][found++] = j;
    }
    return false;
  });
  if (misfit != none) return {};
  return ends;
}

/// Splits the cycles of a matching into pairs of pivots and single ones.
class Pairing {
 public:
  Pairing(const ScaledLevels& matrix, const Array<int>& diagonal, const Array<Index>& matched_rows, bool symmetric)
      : matrix_(matrix),
        diagonal_(diagonal),
        symmetric_(symmetric),
        pivots_{Array<Index>(diagonal.size()), Array<Index>(diagonal.size()), {}} {
    std::iota(pivots_.row_of_col.begin(), pivots_.row_of_col.end(), 0);
    std::iota(pivots_.leaders.begin(), pivots_.leaders.end(), 0);
    std::vector<bool> seen(diagonal.size(), false);
    for (Index first = 0; first < count(diagonal); ++first) {
      if (seen[first] || matched_rows[first] == first) continue;
      cycle_.clear();
      for (Index j = first; !seen[j]; j = matched_rows[j]) {
        seen[j] = true;
        cycle_.push_back(j);
      }
      split_cycle();
    }
  }

  Pivots pivots() && { return std::move(pivots_); }

 private:
  bool is_weak(Index j) const { return diagonal_[j] < weak_level; }
  Index at(Index place) const { return cycle_[place % count(cycle_)]; }

  /// Row `at(place + 1)` is matched to column `at(place)`. They make a pair if the mirror image is large too.
  bool can_pair(Index place) const { return matrix_.at(at(place), at(place + 1)) >= weak_level; }

  /// Goes once around the cycle and pairs the weak pivots with a neighbour. Returns false if one is left alone.
  template <class OnPair>
  bool go_around(Index start, OnPair on_pair) const {
    const Index end = start + count(cycle_);
    bool all_paired = true;
    for (Index place = start; place < end; ++place) {
      const bool has_next = place + 1 < end;
      if (!is_weak(at(place)) && !(has_next && is_weak(at(place + 1)))) continue;
      if (has_next && can_pair(place)) {
        on_pair(at(place), at(place + 1));
        ++place;
      } else if (is_weak(at(place))) {
        all_paired = false;
      }
    }
    return all_paired;
  }

  /// A cycle that cannot be split keeps its matching, at the price of symmetry. If that is too high, a pivot stays
  /// weak.
  void split_cycle() {
    const auto strongest = static_cast<Index>(
        std::max_element(cycle_.begin(), cycle_.end(), [&](Index a, Index b) { return diagonal_[a] < diagonal_[b]; }) -
        cycle_.begin());
    for (const Index start : {strongest + 1, strongest}) {
      if (!go_around(start, [](Index, Index) {}) && !(symmetric_ && start == strongest)) continue;
      go_around(start, [&](Index a, Index b) { pair(a, b); });
      return;
    }
    for (Index place = 0; place < count(cycle_); ++place) pivots_.row_of_col[at(place)] = at(place + 1);
  }

  void pair(Index a, Index b) {
    if (diagonal_[a] < diagonal_[b]) std::swap(a, b);
    pivots_.leaders[b] = a;
    if (is_weak(a)) std::swap(pivots_.row_of_col[a], pivots_.row_of_col[b]);
  }

  const ScaledLevels& matrix_;
  const Array<int>& diagonal_;
  bool symmetric_;
  Pivots pivots_;
  std::vector<Index> cycle_;
};

}  // namespace

bool has_weak_diagonal(runtime::Runtime& rt, const ScaledLevels& matrix) {
  return first_where(rt, matrix.pattern.order(), [&](Index j) { return matrix.at(j, j) < weak_level; }) != none;
}

Pivots choose_pivots(runtime::Runtime& rt, const ScaledLevels& matrix, const SparseRows& columns,
                     const Array<Index>& matched_rows, bool symmetric) {
  if (matched_rows.empty() || !(symmetric || is_nearly_symmetric(rt, matrix.pattern, columns)))
    return {matched_rows, {}, {}};
  if (!has_weak_diagonal(rt, matrix)) return {};
  const Array<int> diagonal = tabulate<int>(rt, columns.order(), [&](Index j) { return matrix.at(j, j); });
  if (auto network = find_network(rt, matrix, diagonal); !network.empty()) return {{}, {}, std::move(network)};
  return Pairing(matrix, diagonal, matched_rows, symmetric).pivots();
}

void postpone_followers(const Array<Index>& leaders, Array<Index>& order) {
  std::vector<bool> placed(order.size(), false);
  Array<Index> next(order.size(), none);  // Each leader starts a list of the pivots that wait for it.
  auto out = order.begin();
  for (const Index v : order) {
    if (leaders[v] != v && !placed[leaders[v]]) {
      next[v] = std::exchange(next[leaders[v]], v);
      continue;
    }
    placed[v] = true;
    for (Index u = v; u != none; u = next[u]) *out++ = u;
  }
}

// Eliminated edges join the weak pivots into components. All pivots of a component but one can be eliminated, and that
// one too once an edge with a single end has grounded it. So each edge that joins two components frees one pivot: the
// one that has waited longest. Unlike a matching, this cannot be deceived by a subdomain whose pressure floats.
void postpone_weak_pivots(const Pivots& pivots, Array<Index>& order) {
  const Index n = count(order);
  const Index ground = n;
  Array<Index> places(n);
  for (Index place = 0; place < n; ++place) places[order[place]] = place;
  Array<Index> joined_to(n + 1);  // By places. Each component's root is the pivot that is not yet free.
  std::iota(joined_to.begin(), joined_to.end(), 0);
  const auto root_of = [&](Index weak) {
    Index place = weak == none ? ground : places[weak];
    while (joined_to[place] != place) place = joined_to[place] = joined_to[joined_to[place]];
    return place;
  };

  Array<Index> followers(n, none);
  for (Index place = 0; place < n; ++place) {
    const std::array<Index, 2> ends = pivots.network[order[place]];
    const Index a = root_of(ends[0]);
    const Index b = root_of(ends[1]);
    const Index freed = std::min(a, b);
    joined_to[freed] = std::max(a, b);
    if (a != b && freed < place) followers[place] = std::exchange(order[freed], none);
  }
  Array<Index> postponed;
  postponed.reserve(n);
  for (Index place = 0; place < n; ++place) {
    if (order[place] != none) postponed.push_back(order[place]);
    if (followers[place] != none) postponed.push_back(followers[place]);
  }
  order = std::move(postponed);
}

}  // namespace sluice
