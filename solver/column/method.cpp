#include "column/method.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ordering/shapes.hpp"

namespace sluice {
namespace {

/// The blocks on the diagonal of the block triangular form, as one matrix.
template <class T>
struct DiagonalBlocks {
  SparseRows pattern;
  Array<T> values;
};

/// Nothing, unless so many entries lie outside the blocks that ordering the whole matrix would mislead.
template <class T>
std::optional<DiagonalBlocks<T>> diagonal_blocks(SparseView<T> matrix, const Array<Index>& row_of_col,
                                                 const Blocks& blocks) {
  const SparseRows& pattern = matrix.pattern;
  if (blocks.total == 1) return std::nullopt;
  const Array<Index> of_row = blocks_of_rows(blocks, row_of_col);
  Offset outside = 0;
  for (Index i = 0; i < pattern.order(); ++i) {
    for (const Index j : pattern.row(i)) outside += blocks.of_col[j] != of_row[i] ? 1 : 0;
  }
  // With a large block, columns are seldom quicker, and this ordering would be in vain.
  const double least = std::ranges::max(block_sizes(blocks)) < large_block ? least_coupling : 1.0 / 3;
  if (static_cast<double>(outside) < least * static_cast<double>(pattern.entries() - pattern.order()))
    return std::nullopt;
  DiagonalBlocks<T> inside;
  for (Index i = 0; i < pattern.order(); ++i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (blocks.of_col[pattern.cols[k]] != of_row[i]) continue;
      inside.pattern.cols.push_back(pattern.cols[k]);
      inside.values.push_back(matrix.values[k]);
    }
    inside.pattern.starts.push_back(std::ssize(inside.values));
  }
  return inside;
}

double seconds_by_fronts(const Workload& work, Machine machine) {
  machine.gpu = machine.gpu && machine.gpu_started;
  return predicted_factor_seconds(work, machine);
}

}  // namespace

double predicted_column_seconds(const Workload& work) {
  constexpr model::FactorSeconds rates = model::columns_on_a_core;
  return rates.pivot * work.order + rates.entry * static_cast<double>(work.entries) +
         (work.complex ? model::complex_column_flop_seconds : rates.flop) * work.flops;
}

bool columns_are_quicker(const Workload& work, Machine machine) {
  return predicted_column_seconds(work) < seconds_by_fronts(work, machine);
}

template <class T>
MethodPlan plan_method(runtime::Runtime& rt, SparseView<T> matrix, Survey& survey, const Options& options,
                       Machine machine, Symmetry symmetry) {
  const Matching& matching = survey.matching;
  if (options.placement == Placement::gpu) {
    return {false, survey.eliminate(rt, matrix, options, machine, symmetry)};
  }
  // L D L' orders each of its pairs as one vertex, which adds fill that columns would keep to no purpose. So a chain,
  // which is likely to suit columns, is first ordered as LU would order it.
  if (!survey.light && symmetry != Symmetry::general && !matching.row_of_col.empty() &&
      is_chain(matrix.pattern, matrix.pattern.order())) {
    MethodPlan general = plan_method(rt, matrix, survey, options, machine);
    if (general.by_columns) return general;
  }
  std::optional<Elimination> of_blocks;
  if (const auto inside = diagonal_blocks(matrix, matching.row_of_col, survey.blocks)) {
    of_blocks = plan_elimination<T>(rt, {inside->pattern, inside->values}, matching, options, machine);
    // Fronts would have to take in the entries outside the blocks too, and with them more fill.
    if (predicted_column_seconds(of_blocks->work) < 4 * seconds_by_fronts(of_blocks->work, machine)) {
      return {true, std::move(*of_blocks)};
    }
  }
  Elimination whole = survey.eliminate(rt, matrix, options, machine, symmetry);
  const double by_fronts = seconds_by_fronts(whole.work, machine);
  if (of_blocks && predicted_column_seconds(of_blocks->work) < by_fronts) return {true, std::move(*of_blocks)};
  return {columns_are_quicker(whole.work, machine), std::move(whole)};
}

#define SLUICE_INSTANTIATE(T) \
  template MethodPlan plan_method(runtime::Runtime&, SparseView<T>, Survey&, const Options&, Machine, Symmetry);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
