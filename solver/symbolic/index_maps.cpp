// A pivot stands in the border of each front on the paths up to its own front from those of its earlier neighbours.
// Walking these paths for one pivot after another fills every border in ascending order, and finds the pivot's place in
// each front on the way. So nothing is sorted or searched, and the borders themselves are never stored.
#include "symbolic/index_maps.hpp"

#include <utility>

#include "core/loops.hpp"
#include "symbolic/bottom_up.hpp"

namespace sluice {
namespace {

class Mapper {
 public:
  Mapper(runtime::Runtime& rt, const SparseRows& rows, const Transposed& columns, const Scaling& scaling,
         AssemblyTree& tree)
      : rt_(rt), rows_(rows), columns_(columns), scaling_(scaling), tree_(tree) {}

  void run() {
    locate_pivots();
    make_room();
    Array<Index> firsts(tree_.fronts.size());
    for (Index f = 0; f < count(firsts); ++f) {
      firsts[f] = tree_.children_of(f).empty() ? f : firsts[tree_.children_of(f)[0]];
    }
    bottom_up(rt_, firsts, [&](Index begin, Index end) {
      for (Index f = begin; f < end; ++f) {
        for (Index local = 0; local < tree_.fronts[f].pivots; ++local) add_pivot(f, local);
      }
    });
  }

 private:
  /// Where a row or a column is eliminated.
  struct Home {
    Index front;
    Index local;
    int exponent;
  };

  /// How far a front has been filled.
  struct Cursor {
    Index* map;  ///< The next place in its row map.
    Entry* entry;
    Index parent;
    Index last_pivot;  ///< The last one that was added to its border,
    Index last_place;  ///< and the row and column of the front that this one has.
  };

  /// The fronts are cut into runs of about equal numbers of pivots.
  template <class Body>
  void for_each_front(Body body) {
    const auto first_from = [&](Index pivot) {
      return std::partition_point(tree_.fronts.begin(), tree_.fronts.end(),
                                  [&](const Front& front) { return front.first_pivot < pivot; }) -
             tree_.fronts.begin();
    };
    const Offset grain = light_grain * rows_.order() / std::max<Offset>(rows_.entries(), 1);
    runtime::parallel_chunks(rt_, rows_.order(), grain, [&](Index begin, Index end) {
      for (Index f = first_from(begin), stop = first_from(end); f < stop; ++f) body(f, tree_.fronts[f]);
    });
  }

  void locate_pivots() {
    row_homes_.resize(rows_.order());
    col_homes_.resize(rows_.order());
    for_each_front([&](Index f, const Front& front) {
      for (Index local = 0; local < front.pivots; ++local) {
        const Index row = tree_.row_order[front.first_pivot + local];
        const Index col = tree_.col_order[front.first_pivot + local];
        row_homes_[row] = {f, local, scaling_.rows[row]};
        col_homes_[col] = {f, local, scaling_.cols[col]};
      }
    });
  }

  /// An entry belongs to the first front that eliminates its row or its column.
  void make_room() {
    for_each_front([&](Index f, Front& front) {
      Offset entries = 0;
      for (Index pivot = front.first_pivot; pivot < front.first_pivot + front.pivots; ++pivot) {
        for (const Index j : rows_.row(tree_.row_order[pivot])) entries += col_homes_[j].front >= f;
        for (const Index i : columns_.pattern.row(tree_.col_order[pivot])) entries += row_homes_[i].front > f;
      }
      front.first_entry = entries;
    });
    Offset entries = 0;
    for (Front& front : tree_.fronts) entries += std::exchange(front.first_entry, entries);
    tree_.entries.resize(entries);
    tree_.row_maps.resize(tree_.fronts.empty() ? 0 : tree_.fronts.back().first_map);
    cursors_ = tabulate<Cursor>(rt_, count(tree_.fronts), [&](Index f) {
      const Front& front = tree_.fronts[f];
      return Cursor{tree_.row_maps.data() + front.first_map, tree_.entries.data() + front.first_entry, front.parent,
                    none, front.pivots - 1};
    });
  }

  /// The place of a pivot in a front at or below its own. Adds it to the borders on the way up that lack it.
  Index place_in(Cursor* cursor, Index pivot) {
    if (cursor->last_pivot == pivot) return cursor->last_place;
    cursor->last_pivot = pivot;
    const Index place = ++cursor->last_place;
    for (bool is_new = true; is_new;) {
      Cursor* const parent = &cursors_[cursor->parent];
      is_new = std::exchange(parent->last_pivot, pivot) != pivot;
      parent->last_place += is_new;
      *cursor->map++ = parent->last_place;
      cursor = parent;
    }
    return place;
  }

  /// Places the entries of a pivot's row that lie in this front's pivot columns or earlier ones, and those of its
  /// column in earlier fronts' rows.
  void add_pivot(Index f, Index local) {
    const Index pivot = tree_.fronts[f].first_pivot + local;
    cursors_[f].last_pivot = pivot;
    cursors_[f].last_place = local;

    const Index row = tree_.row_order[pivot];
    const int row_exponent = row_homes_[row].exponent;
    for (Offset k = rows_.starts[row], end = rows_.starts[row + 1]; k < end; ++k) {
      const Home home = col_homes_[rows_.cols[k]];
      if (home.front > f) continue;
      Cursor* const cursor = &cursors_[home.front];
      *cursor->entry++ = {k, row_exponent + home.exponent, place_in(cursor, pivot), home.local};
    }
    const Index col = tree_.col_order[pivot];
    const int col_exponent = col_homes_[col].exponent;
    for (Offset k = columns_.pattern.starts[col], end = columns_.pattern.starts[col + 1]; k < end; ++k) {
      const Home home = row_homes_[columns_.pattern.cols[k]];
      if (home.front >= f) continue;
      Cursor* const cursor = &cursors_[home.front];
      *cursor->entry++ = {columns_.sources[k], home.exponent + col_exponent, home.local, place_in(cursor, pivot)};
    }
  }

  runtime::Runtime& rt_;
  const SparseRows& rows_;
  const Transposed& columns_;
  const Scaling& scaling_;
  AssemblyTree& tree_;
  Array<Home> row_homes_;
  Array<Home> col_homes_;
  Array<Cursor> cursors_;
};

}  // namespace

void make_index_maps(runtime::Runtime& rt, const SparseRows& rows, const Transposed& columns, const Scaling& scaling,
                     AssemblyTree& tree) {
  Mapper(rt, rows, columns, scaling, tree).run();
}

}  // namespace sluice
