// The rows of a front are its own pivots and some pivots of the fronts above it. These all lie on one path to the root,
// so each is known by its depth: the number of pivots after it on that path. A tree is seldom deep, so tables by depth
// stay in the cache. A front first writes its border as depths, and its parent turns them into places.
#include "symbolic/index_maps.hpp"

#include <bit>
#include <utility>

#include "core/loops.hpp"
#include "symbolic/bottom_up.hpp"

namespace sluice {
namespace {

/// A set of depths that lists itself in order, in time proportional to its size.
class DepthSet {
 public:
  explicit DepthSet(Index height) : words_(height / 64 + 1, 0), used_(words_.size() + 1) {}

  /// Adds `depth_of(item)` for each item.
  template <class Items, class DepthOf>
  void insert(const Items& items, DepthOf depth_of) {
    Index used = used_count_;
    for (const auto& item : items) {
      const auto depth = static_cast<std::uint32_t>(depth_of(item));
      std::uint64_t& word = words_[depth / 64];
      used_[used] = static_cast<Index>(depth / 64);
      used += word == 0;
      word |= std::uint64_t{1} << (depth % 64);
    }
    used_count_ = used;
  }

  /// Empties the set, and calls `visit` for its members below `limit`, in ascending order.
  template <class Visit>
  void drain(Index limit, Visit visit) {
    words_[limit / 64] &= (std::uint64_t{1} << (limit % 64)) - 1;
    const std::span used(used_.data(), std::exchange(used_count_, 0));
    std::sort(used.begin(), used.end());
    for (const Index w : used) {
      std::uint64_t word = std::exchange(words_[w], 0);
      if (w > limit / 64) continue;
      for (; word != 0; word &= word - 1) visit(64 * w + std::countr_zero(word));
    }
  }

 private:
  Array<std::uint64_t> words_;
  Array<Index> used_;  ///< The words that are not zero.
  Index used_count_ = 0;
};

/// Where a row or a column is eliminated, and how it is scaled.
struct Home {
  Index depth;
  std::int16_t exponent;
  std::int16_t to_partner = 0;  ///< In a pair, what leads to the depth of the other pivot.
};

/// What one thread needs to fill a front.
struct Workspace {
  DepthSet border;
  Array<Index> places;  ///< In the front, by depth.
  Array<Entry> entries;
};

class Mapper {
 public:
  Mapper(runtime::Runtime& rt, const SparseRows& rows, const Transposed& columns, const Scaling& scaling,
         AssemblyTree& tree)
      : rt_(rt),
        rows_(rows),
        columns_(columns),
        scaling_(scaling),
        tree_(tree),
        rows_suffice_(tree.is_symmetric() && columns.sources.empty()) {}

  void run() {
    if (tree_.fronts.empty()) return;
    locate_pivots();
    const bool serial = rt_.workers() == 1 || rows_.entries() < 4 * light_grain;
    tree_.entries.resize(serial && !tree_.is_symmetric() ? rows_.entries() : share_out_entries());
    tree_.row_maps.resize(tree_.fronts.back().first_map);
    if (serial) return fill_fronts(0, count(tree_.fronts), 0);
    Array<Index> firsts(tree_.fronts.size());
    for (Index f = 0; f < count(firsts); ++f) {
      firsts[f] = tree_.children_of(f).empty() ? f : firsts[tree_.children_of(f)[0]];
    }
    bottom_up(rt_, firsts, std::max<Offset>(1, 2 * light_grain * count(firsts) / rows_.entries()),
              [&](Index begin, Index end) { fill_fronts(begin, end, tree_.fronts[begin].first_entry); });
  }

 private:
  /// The fronts are cut into runs of about equal numbers of pivots.
  template <class Body>
  void for_each_front(Body body) {
    const auto first_from = [&](Index pivot) {
      return std::partition_point(tree_.fronts.begin(), tree_.fronts.end(),
                                  [&](const Front& front) { return front.first_pivot < pivot; }) -
             tree_.fronts.begin();
    };
    const Offset grain = 2 * light_grain * rows_.order() / std::max<Offset>(rows_.entries(), 1);
    runtime::parallel_chunks(rt_, rows_.order(), grain, [&](Index begin, Index end) {
      for (Index f = first_from(begin), stop = first_from(end); f < stop; ++f) body(f, tree_.fronts[f]);
    });
  }

  void locate_pivots() {
    above_.resize(tree_.fronts.size());
    for (Index f = count(tree_.fronts) - 1; f >= 0; --f) {
      const Index parent = tree_.fronts[f].parent;
      above_[f] = parent == none ? 0 : above_[parent] + tree_.fronts[parent].pivots;
      height_ = std::max(height_, above_[f] + tree_.fronts[f].pivots);
    }
    row_homes_.resize(rows_.order());
    col_homes_.resize(rows_.order());
    for_each_front([&](Index f, const Front& front) {
      for (Index local = 0; local < front.pivots; ++local) {
        const Index row = tree_.row_order[front.first_pivot + local];
        const Index col = tree_.col_order[front.first_pivot + local];
        const Index depth = above_[f] + front.pivots - 1 - local;
        const PlannedPairs pairs = tree_.pairs_of(f);
        const std::int16_t to_partner = pairs.opens(local) ? -1 : pairs.opens(local - 1) ? 1 : 0;
        row_homes_[row] = {depth, scaling_.rows[row], to_partner};
        col_homes_[col] = {depth, scaling_.cols[col], to_partner};
      }
    });
  }

  /// An entry belongs to the first front that eliminates its row or its column. They are counted in the matrix's own
  /// order, which is much the quickest to read. Returns their number.
  Offset share_out_entries() {
    Array<Index> in_row(rows_.order());
    Array<Index> in_col(rows_.order());
    for_each_row(rt_, rows_.starts, [&](Index k) {
      Index of_row = 0, of_col = 0;
      for (const Index j : rows_.row(k)) of_row += col_homes_[j].depth <= row_homes_[k].depth;
      if (!tree_.is_symmetric()) {
        for (const Index i : columns_.pattern.row(k)) of_col += row_homes_[i].depth < col_homes_[k].depth;
      }
      in_row[k] = of_row;
      in_col[k] = of_col;
    });
    for_each_front([&](Index /*f*/, Front& front) {
      Offset entries = 0;
      for (Index pivot = front.first_pivot; pivot < front.first_pivot + front.pivots; ++pivot) {
        entries += Offset{in_row[tree_.row_order[pivot]]} + in_col[tree_.col_order[pivot]];
      }
      front.first_entry = entries;
    });
    Offset entries = 0;
    for (Front& front : tree_.fronts) entries += std::exchange(front.first_entry, entries);
    return entries;
  }

  void prefetch_after(Index pivot) const {
    if (pivot >= rows_.order() - 16) return;
    const Index far_row = tree_.row_order[pivot + 16], far_col = tree_.col_order[pivot + 16];
    __builtin_prefetch(&rows_.starts[far_row]);
    __builtin_prefetch(&row_homes_[far_row]);
    __builtin_prefetch(&col_homes_[far_col]);
    __builtin_prefetch(rows_.cols.data() + rows_.starts[tree_.row_order[pivot + 8]]);
    if (rows_suffice_) return;
    __builtin_prefetch(&columns_.pattern.starts[far_col]);
    const Offset in_column = columns_.pattern.starts[tree_.col_order[pivot + 8]];
    __builtin_prefetch(columns_.pattern.cols.data() + in_column);
    __builtin_prefetch(columns_.sources.data() + in_column);
  }

  /// Lists a front's entries in the workspace, with depths for their rows and columns. In a symmetric front they are
  /// those from the diagonal on in its rows, and any others are there only for the border.
  std::span<const Entry> collect_entries(Index f, Array<Entry>& entries) const {
    const Front& front = tree_.fronts[f];
    const Index above = above_[f];
    const Index end = above + front.pivots;
    std::size_t size = 0;
    for (Index pivot = front.first_pivot; pivot < front.first_pivot + front.pivots; ++pivot) {
      prefetch_after(pivot);
      const Index row = tree_.row_order[pivot];
      const Index col = tree_.col_order[pivot];
      const std::size_t needed = size + rows_.row(row).size() + (rows_suffice_ ? 0 : columns_.pattern.row(col).size());
      if (needed > entries.size()) entries.resize(2 * needed);
      Entry* out = entries.data() + size;
      const Home own_row = row_homes_[row];
      const Index row_end = tree_.is_symmetric() ? own_row.depth + 1 : end;
      for (Offset k = rows_.starts[row], stop = rows_.starts[row + 1]; k < stop; ++k) {
        const Home other = col_homes_[rows_.cols[k]];
        *out = {k, false, own_row.exponent + other.exponent, own_row.depth, other.depth};
        out += other.depth < row_end;
      }
      size = out - entries.data();
      if (rows_suffice_) continue;
      const Home own_col = col_homes_[col];
      for (Offset k = columns_.pattern.starts[col], stop = columns_.pattern.starts[col + 1]; k < stop; ++k) {
        const Home other = row_homes_[columns_.pattern.cols[k]];
        *out = {columns_.sources[k], false, other.exponent + own_col.exponent, other.depth, own_col.depth};
        out += other.depth < above;
      }
      size = out - entries.data();
    }
    return {entries.data(), size};
  }

  /// The ordering took each pair as one vertex, so a border has both of its rows or neither.
  void add_partners(std::span<const Entry> entries, DepthSet& border) const {
    border.insert(entries, [&](const Entry& entry) {
      const bool in_row = entry.col <= entry.row;
      const Home& other = col_homes_[in_row ? rows_.cols[entry.source] : row_of_entry(rows_.starts, entry.source)];
      return other.depth + other.to_partner;
    });
  }

  std::span<Index> map_of(Index f) {
    return {tree_.row_maps.data() + tree_.fronts[f].first_map, static_cast<std::size_t>(tree_.fronts[f].border)};
  }

  void fill_fronts(Index begin, Index end, Offset first_entry) {
    Workspace space{DepthSet(height_), Array<Index>(height_), {}};
    Index* const places = space.places.data();
    for (Index f = begin; f < end; ++f) {
      if (f % 64 == 0) runtime::checkpoint();
      Front& front = tree_.fronts[f];
      const std::span<const Entry> entries = collect_entries(f, space.entries);
      space.border.insert(entries, [](const Entry& entry) { return std::min(entry.row, entry.col); });
      if (!tree_.pairs.empty()) add_partners(entries, space.border);
      for (const Index child : tree_.children_of(f)) space.border.insert(map_of(child), std::identity());

      Index* slot = map_of(f).data() + front.border;
      Index place = front.order();
      space.border.drain(above_[f], [&](Index depth) {
        *--slot = depth;
        places[depth] = --place;
      });
      for (Index depth = above_[f]; place > 0; ++depth) places[depth] = --place;

      for (const Index child : tree_.children_of(f)) {
        for (Index& depth : map_of(child)) depth = places[depth];
      }
      front.first_entry = first_entry;
      for (Entry entry : entries) {
        entry.row = places[entry.row];
        entry.col = places[entry.col];
        if (tree_.is_symmetric() && entry.row > entry.col) continue;
        tree_.entries[first_entry++] =
            tree_.is_symmetric() ? entry.flipped(tree_.symmetry == Symmetry::hermitian) : entry;
      }
    }
  }

  runtime::Runtime& rt_;
  const SparseRows& rows_;
  const Transposed& columns_;
  const Scaling& scaling_;
  AssemblyTree& tree_;
  const bool rows_suffice_;  ///< The fronts take one triangle, and the columns would add nothing to their borders.
  Array<Index> above_;       ///< For each front, how many pivots its ancestors have.
  Index height_ = 0;
  Array<Home> row_homes_;
  Array<Home> col_homes_;
};

}  // namespace

void make_index_maps(runtime::Runtime& rt, const SparseRows& rows, const Transposed& columns, const Scaling& scaling,
                     AssemblyTree& tree) {
  Mapper(rt, rows, columns, scaling, tree).run();
}

}  // namespace sluice
