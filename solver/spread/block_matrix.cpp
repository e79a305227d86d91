// Each rank gets the columns that have the numbers of its rows. It then sees every entry beside its mirror image, and
// all entries that its scale factors touch.
#include "spread/block_matrix.hpp"

#include <fmt/core.h>

#include "distributed/collectives.hpp"
#include "ordering/level.hpp"
#include "sluice/kernels/values.hpp"
#include "spread/lookup.hpp"

namespace sluice::spread {
namespace {

using distributed::RowBlocks;

/// The entries in a row of A + A'.
template <class T>
struct Couplings {
  SparseRows pattern;
  Array<T> in_row;  ///< A missing entry is zero.
  Array<T> in_col;
};

template <class T>
Couplings<T> couplings_of(runtime::Communicator& comm, const RowBlocks& blocks, std::span<const T> values) {
  struct Image {
    Index col;
    Index row;
    T value;
  };
  const SparseRows& rows = blocks.pattern();
  std::vector<std::vector<Image>> lists(comm.size());
  for (Index i = 0; i < rows.order(); ++i) {
    for (Offset k = rows.starts[i]; k < rows.starts[i + 1]; ++k)
      lists[blocks.rank_of(rows.cols[k])].push_back({rows.cols[k], blocks.first() + i, values[k]});
  }
  Array<Image> images = distributed::exchange(comm, std::move(lists));
  std::ranges::sort(images, {}, [](const Image& image) { return std::pair(image.col, image.row); });

  Couplings<T> all;
  all.pattern.cols.reserve(rows.entries());
  all.in_row.reserve(rows.entries());
  all.in_col.reserve(rows.entries());
  auto image = images.begin();
  for (Index i = 0; i < rows.order(); ++i) {
    for (Offset k = rows.starts[i];;) {
      constexpr Index no_more = std::numeric_limits<Index>::max();
      const Index of_row = k < rows.starts[i + 1] ? rows.cols[k] : no_more;
      const Index of_col = image != images.end() && image->col == blocks.first() + i ? image->row : no_more;
      if (std::min(of_row, of_col) == no_more) break;
      all.pattern.cols.push_back(std::min(of_row, of_col));
      all.in_row.push_back(of_row <= of_col ? values[k++] : T{});
      all.in_col.push_back(of_col <= of_row ? (image++)->value : T{});
    }
    all.pattern.starts.push_back(std::ssize(all.in_row));
  }
  return all;
}

/// An entry that differs from its mirror image by more than the rounding errors of its row's largest, or `none`.
template <class T>
Offset find_misfit(runtime::Runtime& rt, const Couplings<T>& matrix, Symmetry symmetry) {
  const Array<Offset>& starts = matrix.pattern.starts;
  const auto misfit_in = [&](Offset i) {
    double largest = 0;
    for (Offset k = starts[i]; k < starts[i + 1]; ++k)
      largest = std::max<double>(largest, kernels::magnitude(matrix.in_row[k]));
    for (Offset k = starts[i]; k < starts[i + 1]; ++k) {
      const double difference = kernels::magnitude(matrix.in_row[k] - mirror_of(matrix.in_col[k], symmetry));
      if (difference > kernels::symmetry_tolerance<T> * largest) return k;
    }
    return Offset{none};
  };
  const Offset row = first_where(rt, matrix.pattern.order(), [&](Offset i) { return misfit_in(i) != none; });
  return row == none ? none : misfit_in(row);
}

template <class T>
Symmetry symmetry_for(runtime::Communicator& comm, const Couplings<T>& matrix, Form form, Offset first_row,
                      int index_base) {
  if (form == Form::lu) return Symmetry::general;
  Offset misfit = none;
  for (const Symmetry symmetry : {Symmetry::hermitian, Symmetry::symmetric}) {
    misfit = find_misfit(comm.runtime(), matrix, symmetry);
    if (distributed::largest_of_all(comm, misfit) == none) return symmetry;
    if (!is_complex<T> || form == Form::cholesky) break;
  }
  if (form == Form::automatic || misfit == none) return Symmetry::general;
  throw Error(Failure::bad_input,
              fmt::format("this form needs a symmetric matrix, but row {}, column {} differs from its mirror image",
                          first_row + row_of_entry(matrix.pattern.starts, misfit) + index_base,
                          Offset{matrix.pattern.cols[misfit]} + index_base));
}

/// Scales a strong diagonal to 1, as `match_and_scale` does. Any other matrix gets Ruiz's iteration, which divides each
/// row and each column by the root of its largest entry. A matching would need the whole matrix.
class Scaler {
 public:
  template <class T>
  Scaler(runtime::Communicator& comm, const RowBlocks& blocks, const Couplings<T>& matrix, bool symmetric)
      : comm_(comm),
        rt_(comm.runtime()),
        pattern_(matrix.pattern),
        first_(blocks.first()),
        symmetric_(symmetric),
        lookup_(comm, blocks.firsts(), pattern_.cols),
        slots_(lookup_.slots_of(rt_, pattern_.cols)),
        levels_(tabulate<Pair>(rt_, pattern_.entries(), [&](Offset k) {
          return Pair{level_or_absent(matrix.in_row[k]), level_or_absent(matrix.in_col[k])};
        })) {}

  Scaling scaling() const {
    std::optional<Array<Pair>> shifts = by_diagonal();
    if (!shifts) shifts = by_iteration();
    const auto exponents = [&](int Pair::*side) {
      return tabulate<std::int16_t>(rt_, size(), [&](Index i) {
        return std::clamp<Offset>(nearest_exponent((*shifts)[i].*side), -Scaling::largest_exponent,
                                  Scaling::largest_exponent);
      });
    };
    return {exponents(&Pair::row), exponents(symmetric_ ? &Pair::row : &Pair::col)};
  }

 private:
  /// Two levels: for a row, and for the column with its number.
  struct Pair {
    int row;
    int col;
  };

  static constexpr int absent = -1'000'000;
  static constexpr int most_sweeps = 40;

  template <class T>
  static int level_or_absent(T value) {
    return value == T{} ? absent : level_of(value);
  }
  Index size() const { return pattern_.order(); }

  /// The largest entries once the rows and columns are shifted by these levels; 0 for one that is empty.
  Array<Pair> largest_under(const Array<Pair>& shifts) const {
    const Array<Pair> others = lookup_.fetch(shifts);
    return tabulate<Pair>(rt_, size(), [&](Index i) {
      Pair largest{absent, absent};
      for (Offset k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k) {
        largest.row = std::max(largest.row, levels_[k].row + others[slots_[k]].col);
        largest.col = std::max(largest.col, levels_[k].col + others[slots_[k]].row);
      }
      return Pair{largest.row < absent / 2 ? 0 : largest.row + shifts[i].row,
                  largest.col < absent / 2 ? 0 : largest.col + shifts[i].col};
    });
  }

  /// The greatest distance from 1 of any row's or column's largest entry, on any rank, as a level.
  int spread_of(const Array<Pair>& largest) const {
    int spread = 0;
    for (const Pair& each : largest) spread = std::max({spread, std::abs(each.row), std::abs(each.col)});
    return distributed::largest_of_all(comm_, spread);
  }

  /// The diagonal stays at 1, while each row trades size with its column until no entry is much larger.
  std::optional<Array<Pair>> by_diagonal() const {
    const Array<int> diagonal = tabulate<int>(rt_, size(), [&](Index i) {
      const Offset k = pattern_.find(i, first_ + i);
      return k == none ? absent : levels_[k].row;
    });
    if (distributed::largest_of_all(comm_, std::ranges::count(diagonal, absent)) > 0) return std::nullopt;
    Array<Pair> shifts = tabulate<Pair>(rt_, size(), [&](Index i) { return Pair{-diagonal[i] / 2, -diagonal[i] / 2}; });
    for (int sweep = 0; sweep < (symmetric_ ? 1 : most_sweeps); ++sweep) {
      const Array<Pair> largest = largest_under(shifts);
      if (spread_of(largest) <= 2 * levels_a_bit) return shifts;
      for_each_index(rt_, size(), [&](Index i) {
        const int excess = (largest[i].row - largest[i].col) / 2;
        shifts[i] = {shifts[i].row - excess, shifts[i].col + excess};
      });
    }
    return std::nullopt;
  }

  /// Each sweep about halves the spread.
  Array<Pair> by_iteration() const {
    Array<Pair> shifts(size(), {0, 0});
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      const Array<Pair> largest = largest_under(shifts);
      if (spread_of(largest) <= levels_a_bit / 2) break;
      for_each_index(rt_, size(), [&](Index i) {
        shifts[i] = {shifts[i].row - largest[i].row / 2, shifts[i].col - largest[i].col / 2};
      });
    }
    return shifts;
  }

  runtime::Communicator& comm_;
  runtime::Runtime& rt_;
  const SparseRows& pattern_;
  const Index first_;
  const bool symmetric_;
  const Lookup lookup_;
  const Array<Index> slots_;
  const Array<Pair> levels_;
};

template <class T>
void require_finite(runtime::Runtime& rt, const RowBlocks& blocks, std::span<const T> values, int index_base) {
  const Offset bad = first_where(rt, std::ssize(values), [&](Offset k) { return !kernels::is_finite(values[k]); });
  if (bad == none) return;
  throw Error(Failure::bad_input,
              fmt::format("the value in row {}, column {} is NaN or infinite",
                          Offset{blocks.first()} + row_of_entry(blocks.pattern().starts, bad) + index_base,
                          Offset{blocks.pattern().cols[bad]} + index_base));
}

SparseRows without_diagonal(const SparseRows& rows, Index first) {
  SparseRows rest;
  rest.cols.reserve(rows.entries());
  for (Index i = 0; i < rows.order(); ++i) {
    std::ranges::remove_copy(rows.row(i), std::back_inserter(rest.cols), first + i);
    rest.starts.push_back(std::ssize(rest.cols));
  }
  return rest;
}

}  // namespace

template <class T>
Survey survey(runtime::Communicator& comm, const RowBlocks& blocks, std::span<const T> values, Form form,
              int index_base) {
  require_finite(comm.runtime(), blocks, values, index_base);
  const Couplings<T> matrix = couplings_of(comm, blocks, values);
  const Symmetry symmetry = symmetry_for(comm, matrix, form, blocks.first(), index_base);
  Scaling scaling = Scaler(comm, blocks, matrix, symmetry != Symmetry::general).scaling();
  return {without_diagonal(matrix.pattern, blocks.first()), std::move(scaling), symmetry};
}

#define SLUICE_INSTANTIATE(T) \
  template Survey survey(runtime::Communicator&, const RowBlocks&, std::span<const T>, Form, int);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::spread
