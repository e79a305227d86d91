#include "batch/recurrences.hpp"

#include "core/loops.hpp"

namespace sluice {

using kernels::lockstep::Step;
using kernels::lockstep::Term;

void StepList::reorder(const auto& order) {
  StepList sorted;
  sorted.steps.reserve(steps.size());
  sorted.terms.reserve(terms.size());
  for (const auto s : order) {
    sorted.steps.emplace_back(steps[s]).first_term = count(sorted.terms);
    append(sorted.terms, terms_of(s));
  }
  sorted.steps.push_back(steps.back());
  steps = std::move(sorted.steps);
  terms = std::move(sorted.terms);
}

void StepList::sort_by_levels(bool makes_factors) {
  const Index size = count(steps) - 1;
  Array<Index> level(size);  // by target: every slot is that of one step
  level_starts.assign(1, 0);
  for (Index s = 0; s < size; ++s) {
    Index before = makes_factors && steps[s].pivot >= 0 ? level[steps[s].pivot] : -1;
    for (const Term& term : terms_of(s))
      before = std::max({before, level[term.result], makes_factors ? level[term.factor] : -1});
    level[steps[s].target] = before + 1;
    if (before + 2 == count(level_starts)) level_starts.push_back(0);
    ++level_starts[before + 2];
  }
  lengths_to_starts(level_starts);

  Array<Index> order(size);
  Array<Index> next = level_starts;
  for (Index s = 0; s < size; ++s) order[next[level[steps[s].target]]++] = s;
  reorder(order);
}

/// Column j has the rows of the matrix's column, and those of L in each column k < j that is among its rows.
std::optional<FixedPivots> FixedPivots::of(runtime::Runtime& rt, const SparseRows& matrix,
                                           std::span<const Index> row_places, std::span<const Index> col_places,
                                           Offset most_terms) {
  FixedPivots made;
  made.row_places_.assign(row_places.begin(), row_places.end());
  made.row_order_ = inverse_permutation(rt, made.row_places_);
  made.col_order_ = inverse_permutation(rt, Array<Index>(col_places.begin(), col_places.end()));
  const SparseRows by_columns = transpose(rt, matrix).pattern;
  Array<Index> last_column(matrix.order(), none);  // in which each row was seen
  std::vector<Index> rows;
  for (Index j = 0; j < matrix.order(); ++j) {
    runtime::checkpoint();
    const auto add = [&](Index i) {
      if (std::exchange(last_column[i], j) != j) rows.push_back(i);
    };
    rows.clear();
    add(j);
    for (const Index i : by_columns.row(made.col_order_[j])) add(row_places[i]);
    for (std::size_t seen = 0; seen < rows.size(); ++seen) {  // NOLINT(modernize-loop-convert): the list grows
      if (rows[seen] >= j) continue;
      const std::span<const Index> updated = made.below(rows[seen]);
      made.terms_ += std::ssize(updated);
      for (const Index i : updated) add(i);
    }
    SparseRows& columns = made.columns_;
    if (made.terms_ > most_terms || columns.entries() + std::ssize(rows) > INT32_MAX / 2) return std::nullopt;
    std::ranges::sort(rows);
    made.pivots_.push_back(static_cast<Index>(columns.entries() + (std::ranges::lower_bound(rows, j) - rows.begin())));
    columns.cols.insert(columns.cols.end(), rows.begin(), rows.end());
    columns.starts.push_back(std::ssize(columns.cols));
  }
  made.choose_slots(rt);
  return made;
}

void FixedPivots::choose_slots(runtime::Runtime& rt) {
  const Transposed by_rows = transpose(rt, columns_);
  const SparseRows& rows = by_rows.pattern;
  slots_.resize(entries());
  Index lower = 0, upper = entries();
  for (Index i = 0; i < rows.order(); ++i) {
    const Offset pivot = rows.find(i, i);
    for (Offset e = rows.starts[i]; e < pivot; ++e) slots_[by_rows.sources[e]] = lower++;
    slots_[pivots_[i]] = --upper;
    for (Offset e = rows.starts[i + 1] - 1; e > pivot; --e) slots_[by_rows.sources[e]] = --upper;
  }
}

/// Entry (i, j) is A(i, j) minus the sum of L(i, k) U(k, j), and below the diagonal it is divided by the pivot. The
/// steps are made by columns, and then put in the order of the rows.
StepList FixedPivots::elimination(runtime::Runtime& rt, const SparseRows& matrix) const {
  const Transposed by_columns = transpose(rt, matrix);
  StepList list{Array<Step>(entries() + 1), Array<Term>(terms_), {}};
  Array<Index> step_of(matrix.order());  // for each row of the present column
  Array<Index> next_term(matrix.order());
  Index terms = 0;
  for (Index j = 0; j < matrix.order(); ++j) {
    runtime::checkpoint();
    const auto first = static_cast<Index>(columns_.starts[j]);
    const auto for_each_product = [&](auto visit) {
      for (Index upper = first; upper < pivots_[j]; ++upper) {
        const Index k = columns_.cols[upper];
        for (Index lower = pivots_[k]; const Index i : below(k)) visit(i, Term{slots_[++lower], slots_[upper]});
      }
    };
    for (const Index i : columns_.row(j)) next_term[i] = 0;
    for_each_product([&](Index i, Term) { ++next_term[i]; });
    for (Index step = first; const Index i : columns_.row(j)) {
      list.steps[step] = {slots_[step], none, i < j ? none : i == j ? Step::inverts : slots_[pivots_[j]], terms};
      next_term[i] = std::exchange(terms, terms + next_term[i]);
      step_of[i] = step++;
    }
    for_each_product([&](Index i, Term term) { list.terms[next_term[i]++] = term; });
    for (Offset e = by_columns.pattern.starts[col_order_[j]]; const Index i : by_columns.pattern.row(col_order_[j]))
      list.steps[step_of[row_places_[i]]].source = static_cast<Index>(by_columns.sources[e++]);
  }
  list.steps.back() = {none, none, none, terms};
  list.reorder(transpose(rt, columns_).sources);
  return list;
}

/// Unknown k takes its terms from row k of the factors or, for the transpose, from column k. U has the pivots.
std::pair<StepList, StepList> FixedPivots::substitutions(runtime::Runtime& rt, bool transposed) const {
  const Transposed by_rows = transposed ? Transposed{} : transpose(rt, columns_);
  const SparseRows& lines = transposed ? columns_ : by_rows.pattern;
  const Array<Index>& of_b = transposed ? col_order_ : row_order_;
  const Array<Index>& of_x = transposed ? row_order_ : col_order_;
  const auto pass = [&](bool forward) {
    StepList list;
    for (Index done = 0; done < lines.order(); ++done) {
      const Index k = forward ? done : lines.order() - 1 - done;
      list.steps.push_back({forward ? k : of_x[k], forward ? of_b[k] : k,
                            forward == transposed ? slots_[pivots_[k]] : none, count(list.terms)});
      for (Offset e = lines.starts[k]; e < lines.starts[k + 1]; ++e) {
        const Index other = lines.cols[e];
        if (forward ? other >= k : other <= k) continue;
        list.terms.push_back({slots_[transposed ? e : by_rows.sources[e]], forward ? other : of_x[other]});
      }
    }
    list.steps.push_back({none, none, none, count(list.terms)});
    return list;
  };
  return {pass(true), pass(false)};
}

}  // namespace sluice
