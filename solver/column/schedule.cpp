#include "column/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

/// In updates of an entry: what a column costs by itself, and the least work that is worth a thread.
constexpr Offset column_overhead = 12;
constexpr Offset least_piece = 100'000;

struct Dependencies {
  Array<Index> first;         ///< The earliest column that each needs, directly or not.
  Array<Offset> work_before;  ///< One more than there are columns.

  Index columns() const { return count(first); }
  Offset work(Index j) const { return work_before[j + 1] - work_before[j]; }
};

template <class T>
Dependencies dependencies_of(const ColumnMatrix& matrix, ColumnFactors<T>& factors) {
  const Index order = matrix.order();
  Dependencies found{Array<Index>(order), Array<Offset>(order + std::size_t{1}, 0)};
  Array<Index> first_by_row(order);
  for (Index block = 0, j = 0; j < order; ++j) {
    if (j == matrix.block_starts[block + 1]) ++block;
    Index first = j;
    Offset work = column_overhead + matrix.length(j) + factors.lower_columns[factors.pivot_rows[j]].length;
    for (const FactorEntry<T>& entry : factors.upper_column(j)) {
      if (entry.row < matrix.block_starts[block]) continue;
      first = std::min(first, first_by_row[entry.row]);
      work += 2 + factors.lower_columns[entry.row].length;
    }
    found.first[j] = first_by_row[factors.pivot_rows[j]] = first;
    found.work_before[j + 1] = found.work_before[j] + work;
  }
  return found;
}

/// Each cut leaves the least of late work and of imbalance together.
std::vector<Index> choose_cuts(const Dependencies& columns, Offset pieces) {
  Array<Offset> late(columns.work_before.size(), 0);  // If the only cut were before this column.
  for (Index j = 0; j < columns.columns(); ++j) {
    late[columns.first[j] + 1] += columns.work(j);
    late[j + 1] -= columns.work(j);
  }
  std::partial_sum(late.begin(), late.end(), late.begin());
  const Array<Offset>& before = columns.work_before;
  const Offset share = before.back() / pieces;
  std::vector<Index> cuts = {0};
  for (Offset piece = 1; piece < pieces; ++piece) {
    const auto loss = [&](Index j) {
      return late[j] + std::abs(before[j] - piece * (before.back() - late[j]) / pieces);
    };
    Index best = cuts.back();
    for (Index j = best; j < columns.columns() && before[j] < (piece + 1) * share; ++j) {
      if (loss(j) < loss(best)) best = j;
    }
    cuts.push_back(best);
  }
  cuts.push_back(columns.columns());
  return cuts;
}

}  // namespace

template <class T>
ReplaySchedule schedule_replay(const ColumnMatrix& matrix, ColumnFactors<T>& factors, int threads) {
  if (threads == 1) return {};
  const Dependencies columns = dependencies_of(matrix, factors);
  const Offset total = columns.work_before.back();
  const Offset pieces = std::min<Offset>(threads, total / least_piece);
  if (pieces < 2) return {};

  ReplaySchedule schedule{choose_cuts(columns, pieces), Array<std::uint8_t>(matrix.order())};
  Offset late = 0;
  Offset longest = 0;
  for (Offset piece = 0; piece < pieces; ++piece) {
    Offset early = 0;
    for (Index j = schedule.cuts[piece]; j < schedule.cuts[piece + 1]; ++j) {
      schedule.is_late[j] = columns.first[j] < schedule.cuts[piece];
      (schedule.is_late[j] ? late : early) += columns.work(j);
    }
    longest = std::max(longest, early);
  }
  return 5 * (longest + late) < 4 * total ? schedule : ReplaySchedule();
}

#define SLUICE_INSTANTIATE(T) template ReplaySchedule schedule_replay(const ColumnMatrix&, ColumnFactors<T>&, int);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
