#include "solve/triangular.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

/// Streams keep the order in which they get their tasks, so GPUs are given the parts level by level.
std::vector<Index> upward_order(const Partition& partition) {
  std::vector<Index> order(partition.parts.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.empty() || partition.parts.front().gpu == none) return order;
  std::vector<Index> depth(order.size());
  for (Index p = count(order) - 1; p >= 0; --p) {
    for (const Index crossing : partition.parts[p].outputs) {
      const Index to = partition.crossings[crossing].to;
      if (to != none) depth[p] = std::max(depth[p], depth[to] + 1);
    }
  }
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return depth[a] > depth[b]; });
  return order;
}

std::function<void(Task)> in_order_to(TaskGroup& group) {
  return [&group, submitted = std::int64_t{0}](Task task) mutable {
    if (task.place.kind == runtime::Place::Kind::gpu) task.priority = -++submitted;
    group.submit(std::move(task));
  };
}

}  // namespace

using kernels::Triangle;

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
  if (!inputs_.resident || columns > GpuKernels<T>::few_vectors) {
    forward(group, b, columns, transposed);
    return backward(group, x, transposed);
  }
  make_room(columns);
  std::optional<Recording>& recording = recordings_[transposed ? 1 : 0];
  if (!recording) recording = record(transposed);
  group.submit(inputs_.devices.copy(b, 0, recording->b, 0));
  group.submit(recording->head);
  group.submit(recording->rest);
  group.submit(inputs_.devices.copy(recording->x, 0, x, 0));
}

template <class T>
auto TriangularSolver<T>::record(bool transposed) const -> Recording {
  constexpr std::size_t head_tasks = 4;
  const Offset size = Offset{count(inputs_.structure.tree.row_order)} * work_.columns;
  Recording recording{inputs_.devices.create(size), inputs_.devices.create(size), {}, {}};
  const Submit add = [&](Task task) {
    (recording.head.size() < head_tasks ? recording.head : recording.rest).add(std::move(task));
  };
  go_forward(recording.b, transposed, add);
  go_backward(recording.x, transposed, add);
  return recording;
}

template <class T>
Pass<T> TriangularSolver<T>::pass_for(Triangle triangle, const Data<T>& vectors) const {
  const Structure& structure = inputs_.structure;
  const Index n = count(structure.tree.row_order);
  const Block<T> block{vectors, 0, n, n, work_.columns};
  if (is_lower(triangle)) {
    return {triangle, structure.row_maps, structure.row_order, inputs_.exponents.rows, block};
  }
  return {triangle, structure.col_maps, structure.col_order, inputs_.exponents.cols, block};
}

template <class T>
void TriangularSolver<T>::make_room(Index columns) {
  if (columns == work_.columns) return;
  recordings_ = {};
  work_.columns = 0;
  work_.of_part.clear();
  for (const Offset rows : rows_of_part_) work_.of_part.push_back(inputs_.devices.create(rows * columns));
  work_.columns = columns;
}

template <class T>
void TriangularSolver<T>::forward(TaskGroup& group, const Data<T>& b, Index columns, bool transposed) {
  make_room(columns);
  go_forward(b, transposed, in_order_to(group));
}

template <class T>
Block<T> TriangularSolver<T>::border_of(Index root) const {
  const Front& front = inputs_.structure.tree.fronts[root];
  return {work_.of_part[inputs_.partition.part_of[root]], work_.slots[root] * work_.columns + front.pivots,
          front.order(), front.border, work_.columns};
}

template <class T>
void TriangularSolver<T>::backward(TaskGroup& group, const Data<T>& x, bool transposed) {
  go_backward(x, transposed, in_order_to(group));
}

template <class T>
void TriangularSolver<T>::go_forward(const Data<T>& b, bool transposed, const Submit& submit) const {
  const Pass<T> pass = pass_for(transposed ? Triangle::upper_transposed : Triangle::lower, b);
  for (const Index p : upward_) parts_[p]->forward(pass, submit);
}

template <class T>
void TriangularSolver<T>::go_backward(const Data<T>& x, bool transposed, const Submit& submit) const {
  const Pass<T> pass = pass_for(transposed ? Triangle::lower_transposed : Triangle::upper, x);
  const Partition& partition = inputs_.partition;
  for (auto p = upward_.rbegin(); p != upward_.rend(); ++p) {
    Index above = none;
    for (const Index crossing : partition.parts[*p].outputs) {
      const Index to = partition.crossings[crossing].to;
      if (to != above && to != none) parts_[to]->hand_down(pass, *p, submit);
      above = to;
    }
    parts_[*p]->backward(pass, submit);
  }
  for (auto p = upward_.rbegin(); p != upward_.rend(); ++p) {
    parts_[*p]->store(pass, p == upward_.rbegin() ? runtime::Mode::write : runtime::Mode::read_write, submit);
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
