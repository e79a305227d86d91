#include "solve/triangular.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

/// Streams keep the order in which they get their tasks, so GPUs are given the parts level by level.
std::vector<Index> upward_order(const Partition& partition) {
  std::vector<Index> order(partition.parts.size());
  std::iota(order.begin(), order.end(), 0);
  if (partition.parts.front().gpu == none) return order;
  std::vector<Index> depth(order.size());
  for (Index p = count(order) - 1; p >= 0; --p) {
    for (const Index crossing : partition.parts[p].outputs) {
      depth[p] = std::max(depth[p], depth[partition.crossings[crossing].to] + 1);
    }
  }
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return depth[a] > depth[b]; });
  return order;
}

}  // namespace

template <class T>
TriangularSolver<T>::TriangularSolver(const SolveInputs<T>& inputs)
    : inputs_(inputs),
      rows_of_part_(inputs.partition.parts.size()),
      parts_(inputs.partition.parts.size()),
      upward_(upward_order(inputs.partition)) {
  const Array<Front>& fronts = inputs.structure.tree.fronts;
  work_.slots.resize(fronts.size());
  for (Index f = 0; f < count(fronts); ++f) {
    const Index p = inputs.partition.part_of[f];
    if (inputs.partition.parts[p].kind == Part::Kind::subtree && inputs.partition.crossing_of[f] == none) continue;
    Offset& rows = rows_of_part_[p];
    work_.slots[f] = std::exchange(rows, rows + fronts[f].order());
  }
  for (Index p = 0; p < count(parts_); ++p) {
    switch (inputs.partition.parts[p].kind) {
      case Part::Kind::subtree: parts_[p] = make_subtree_solver(inputs, work_, p); break;
      case Part::Kind::forest: parts_[p] = make_forest_solver(inputs, work_, p); break;
      case Part::Kind::tiled: parts_[p] = make_tiled_solver(inputs, work_, p); break;
    }
    rows_of_part_[p] += parts_[p]->extra_rows();
  }
}

template <class T>
void TriangularSolver<T>::solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) {
  if (columns != work_.columns) {
    work_.columns = 0;
    work_.of_part.clear();
    for (const Offset rows : rows_of_part_) work_.of_part.push_back(inputs_.devices.create(rows * columns));
    work_.columns = columns;
  }
  using enum kernels::Triangle;
  const Structure& structure = inputs_.structure;
  const Index n = count(structure.tree.row_order);
  const auto by_rows = [&](kernels::Triangle triangle, const Data<T>& vectors) {
    return Pass<T>{
        triangle, structure.row_maps, structure.row_order, inputs_.exponents.rows, {vectors, 0, n, n, columns}};
  };
  const auto by_cols = [&](kernels::Triangle triangle, const Data<T>& vectors) {
    return Pass<T>{
        triangle, structure.col_maps, structure.col_order, inputs_.exponents.cols, {vectors, 0, n, n, columns}};
  };
  const Pass<T> forward = transposed ? by_cols(upper_transposed, b) : by_rows(lower, b);
  const Pass<T> backward = transposed ? by_rows(lower_transposed, x) : by_cols(upper, x);

  std::int64_t submitted = 0;
  const typename PartSolver<T>::Submit submit = [&](Task task) {
    if (task.place.kind == runtime::Place::Kind::gpu) task.priority = -++submitted;
    group.submit(std::move(task));
  };
  const Partition& partition = inputs_.partition;
  for (const Index p : upward_) parts_[p]->forward(forward, submit);
  for (auto p = upward_.rbegin(); p != upward_.rend(); ++p) {
    Index above = none;
    for (const Index crossing : partition.parts[*p].outputs) {
      const Index to = partition.crossings[crossing].to;
      if (std::exchange(above, to) != to) parts_[to]->hand_down(backward, *p, submit);
    }
    parts_[*p]->backward(backward, submit);
    parts_[*p]->store(backward, p == upward_.rbegin() ? runtime::Mode::write : runtime::Mode::read_write, submit);
  }
}

template <class T>
Data<T> TriangularSolver<T>::pivots() const {
  runtime::Runtime& rt = inputs_.devices.runtime();
  Data<T> pivots = rt.adopt(std::vector<T>(inputs_.structure.tree.row_order.size()));
  TaskGroup group(rt);
  for (const auto& part : parts_) part->copy_pivots(pivots, [&](Task task) { group.submit(std::move(task)); });
  group.wait();
  return pivots;
}

#define SLUICE_INSTANTIATE(T) template class TriangularSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
