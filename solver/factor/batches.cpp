#include "factor/batches.hpp"

#include <algorithm>

namespace sluice {

template <class T>
void form_batches(const FactorInputs<T>& inputs, Index p, ForestFactors<T>& forest) {
  const Part& part = inputs.partition.parts[p];
  const Array<Index>& part_of = inputs.partition.part_of;
  Array<Index> depth(part.end - part.begin);
  std::vector<Batch<T>> batches;
  for (Index f = part.end - 1; f >= part.begin; --f) {
    if (part_of[f] != p) continue;
    const Index parent = inputs.structure.tree.fronts[f].parent;
    const Index d = depth[f - part.begin] = parent == none || part_of[parent] != p ? 0 : depth[parent - part.begin] + 1;
    if (d == count(batches)) batches.emplace_back();
    batches[d].members.push_back(f);
  }
  std::reverse(batches.begin(), batches.end());
  forest = {std::move(batches), std::move(depth), false};
}

template <class T>
void lay_out_batch(const FactorInputs<T>& inputs, Index p, ForestFactors<T>& forest, Index b) {
  const AssemblyTree& tree = inputs.structure.tree;
  const Index first = inputs.partition.parts[p].begin;
  Batch<T>& batch = forest.batches[b];

  std::vector<std::pair<Offset, Index>> keys;
  keys.reserve(batch.members.size());
  for (const Index f : batch.members) {
    const kernels::Growth growth = inputs.log.growth_of(f);
    keys.emplace_back(kernels::launch_key(growth.own + growth.delayed, tree.fronts[f].border), f);
  }
  std::sort(keys.begin(), keys.end());

  constexpr Offset alignment = 4;  // in scalars: cuBLAS has faster kernels for aligned blocks
  const auto take = [](Offset& used, Offset size) {
    return std::exchange(used, (used + size + alignment - 1) / alignment * alignment);
  };
  Offset factor_size = 0;
  std::vector<Index> members = std::move(batch.members);
  batch = {};
  batch.members = std::move(members);
  batch.fronts.reserve(keys.size());
  for (Index i = 0; i < count(keys); ++i) {
    const Index f = batch.members[i] = keys[i].second;
    forest.positions[f - first] = i;
    const Front& front = tree.fronts[f];
    const Index delayed = inputs.log.growth_of(f).delayed;
    batch.fronts.push_back({.factors = take(factor_size, factor_entries(front.pivots + delayed, front.border)),
                            .contribution = take(batch.contribution_entries, square(front.border)),
                            .record = 0,
                            .first_entry = front.first_entry,
                            .entries = count(tree.entries_of(f)),
                            .pivots = front.pivots + delayed,
                            .delayed = delayed,
                            .border = front.border,
                            .first_child = count(batch.children),
                            .children = count(tree.children_of(f))});
    Index first_delayed = front.pivots;
    for (const Index c : tree.children_of(f)) {
      const kernels::BatchFront& child = forest.batches[b - 1].fronts[forest.positions[c - first]];
      const Index passed = inputs.log.delayed_by(c);
      batch.children.push_back({child.factors, child.contribution, tree.fronts[c].first_map, child.pivots, child.border,
                                child.pivots - passed, std::exchange(first_delayed, first_delayed + passed)});
    }
  }
  batch.fronts_handle = lend(inputs.devices.runtime(), batch.fronts);
  batch.children_handle = lend(inputs.devices.runtime(), batch.children);
  batch.factors = inputs.devices.create(factor_size);
}

#define SLUICE_INSTANTIATE(T)                                                   \
  template void form_batches(const FactorInputs<T>&, Index, ForestFactors<T>&); \
  template void lay_out_batch(const FactorInputs<T>&, Index, ForestFactors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
