#include "column/method.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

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

/// Whether a breadth-first search of this symmetric pattern never has more than a few vertices waiting. These separate
/// the graph, so all its fronts can be as small. On a mesh the search gives up after a few steps.
bool is_chain(const SparseRows& pattern) {
  constexpr Index most_waiting = 32;
  constexpr Index ring = 64;
  Array<std::uint8_t> seen(pattern.order(), 0);
  std::array<Index, ring> waiting{};
  for (Index root = 0, head = 0, tail = 0; root < pattern.order(); ++root) {
    if (std::exchange(seen[root], 1) != 0) continue;
    for (waiting[tail++ % ring] = root; head < tail;) {
      for (const Index j : pattern.row(waiting[head++ % ring])) {
        waiting[tail % ring] = j;
        tail += 1 - std::exchange(seen[j], 1);
        if (tail - head >= most_waiting) return false;
      }
    }
  }
  return true;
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

template <class T>
MethodPlan plan_method(runtime::Runtime& rt, SparseView<T> matrix, const Matching& matching, const Blocks& blocks,
                       const Options& options, Machine machine, Symmetry symmetry) {
  if (options.placement == Placement::gpu) {
    return {false, plan_elimination(rt, matrix, matching, options, machine, symmetry)};
  }
  // L D L' orders each of its pairs as one vertex, which adds fill that columns would keep to no purpose. So a chain,
  // which is likely to suit columns, is first ordered as LU would order it.
  if (symmetry != Symmetry::general && !matching.row_of_col.empty() && is_chain(matrix.pattern)) {
    MethodPlan general = plan_method(rt, matrix, matching, blocks, options, machine);
    if (general.by_columns) return general;
  }
  std::optional<Elimination> of_blocks;
  const auto by_blocks = [&] {
    of_blocks->columns = transpose(rt, matrix.pattern);
    return MethodPlan{true, std::move(*of_blocks)};
  };
  if (const auto inside = diagonal_blocks(matrix, matching.row_of_col, blocks)) {
    of_blocks = plan_elimination<T>(rt, {inside->pattern, inside->values}, matching, options, machine);
    // Fronts would have to take in the entries outside the blocks too, and with them more fill.
    if (predicted_column_seconds(of_blocks->work) < 4 * seconds_by_fronts(of_blocks->work, machine)) {
      return by_blocks();
    }
  }
  Elimination whole = plan_elimination(rt, matrix, matching, options, machine, symmetry);
  const double by_fronts = seconds_by_fronts(whole.work, machine);
  if (of_blocks && predicted_column_seconds(of_blocks->work) < by_fronts) return by_blocks();
  return {predicted_column_seconds(whole.work) < by_fronts, std::move(whole)};
}

#define SLUICE_INSTANTIATE(T)                                                                                       \
  template MethodPlan plan_method(runtime::Runtime&, SparseView<T>, const Matching&, const Blocks&, const Options&, \
                                  Machine, Symmetry);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
