#include "distributed/equations.hpp"

#include "core/loops.hpp"

namespace sluice::distributed {
namespace {

/// Appends values to a portion, joining them to the last run if they follow it in the matrix.
void add_run(Portion& portion, Offset source, Offset size) {
  const std::size_t runs = portion.run_sources.size();
  const Offset end = portion.values();
  if (runs > 0 && portion.run_sources.back() + (end - portion.run_starts[runs - 1]) == source) {
    portion.run_starts.back() += size;
  } else {
    portion.run_sources.push_back(source);
    portion.run_starts.push_back(end + size);
  }
}

/// Makes an order count a rank's rows, or columns, which are the matrix's `own`. Returns their exponents.
Array<std::int16_t> localize_order(runtime::Runtime& rt, Array<Index>& order, const Array<Ghost>& homes,
                                   const Array<Index>& own, const Array<std::int16_t>& exponents) {
  for_each_index(rt, count(order), [&](Offset k) { order[k] = order[k] == none ? none : homes[order[k]].index; });
  return tabulate<std::int16_t>(rt, count(own), [&](Offset k) { return exponents[own[k]]; });
}

}  // namespace

EquationCutter::EquationCutter(runtime::Runtime& rt, const SparseRows& pattern, const Scaling& scaling,
                               const AssemblyTree& tree, const Mapping& mapping, int ranks)
    : rt_(rt),
      pattern_(pattern),
      scaling_(scaling),
      portions_(ranks),
      row_homes_(pattern.order()),
      col_homes_(pattern.order()),
      places_(pattern.entries(), none) {
  const auto give = [&](Index f, int rank) {
    const Front& front = tree.fronts[f];
    for (Index k = front.first_pivot; k < front.first_pivot + front.pivots; ++k) {
      row_homes_[tree.row_order[k]].rank = col_homes_[tree.col_order[k]].rank = rank;
    }
  };
  for_each_index(rt, count(tree.fronts), [&](Index f) { give(f, mapping.owner[f]); });
  for (const SharedFront& shared : mapping.shared) give(shared.front, shared.grid.first);
  const auto enlist = [&](Index i, Ghost& home, Array<Index> Portion::*list) {
    home.index = count(portions_[home.rank].*list);
    (portions_[home.rank].*list).push_back(i);
  };
  for (Index i = 0; i < pattern.order(); ++i) {
    enlist(i, row_homes_[i], &Portion::rows);
    enlist(i, col_homes_[i], &Portion::cols);
  }
}

Equations EquationCutter::cut(int rank, Assignment& assignment) {
  Portion& portion = portions_[rank];
  assignment.scaling = {localize_order(rt_, assignment.tree.row_order, row_homes_, portion.rows, scaling_.rows),
                        localize_order(rt_, assignment.tree.col_order, col_homes_, portion.cols, scaling_.cols)};
  assignment.names = portion.cols;
  Equations equations;
  equations.pattern.starts.reserve(portion.rows.size() + 1);
  for (const Index i : portion.rows) {
    add_run(portion, pattern_.starts[i], std::ssize(pattern_.row(i)));
    equations.pattern.starts.push_back(portion.values());
  }
  localize_columns(rank, equations);
  localize_sources(portion, assignment);
  return equations;
}

void EquationCutter::localize_columns(int rank, Equations& equations) const {
  const Array<Index>& rows = portions_[rank].rows;
  Array<Index>& cols = equations.pattern.cols;
  cols.resize(equations.pattern.entries());
  std::vector<std::pair<Ghost, Offset>> strays;
  for (Offset next = 0; const Index i : rows) {
    for (const Index j : pattern_.row(i)) {
      if (col_homes_[j].rank != rank) strays.emplace_back(col_homes_[j], next);
      cols[next++] = col_homes_[j].index;
    }
  }
  std::ranges::sort(strays);
  for (const auto& [ghost, entry] : strays) {
    if (equations.ghosts.empty() || equations.ghosts.back() != ghost) equations.ghosts.push_back(ghost);
    cols[entry] = count(rows) + count(equations.ghosts) - 1;
  }
}

void EquationCutter::localize_sources(Portion& portion, Assignment& assignment) {
  const auto mark_runs = [&](bool own) {
    for_each_row(rt_, portion.run_starts, [&](Index k) {
      const std::span run =
          std::span(places_).subspan(portion.run_sources[k], portion.run_starts[k + 1] - portion.run_starts[k]);
      own ? std::iota(run.begin(), run.end(), portion.run_starts[k]) : std::fill(run.begin(), run.end(), none);
    });
  };
  mark_runs(true);
  for (Entry& entry : assignment.tree.entries) {
    const Offset place = places_[entry.source];
    if (place == none) add_run(portion, entry.source, 1);
    entry.source = place == none ? portion.values() - 1 : place;
  }
  mark_runs(false);
}

}  // namespace sluice::distributed
