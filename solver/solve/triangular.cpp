#include "solve/triangular.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

/// Streams keep the order in which they get their tasks, so GPUs are given the parts level by level. Shared parts keep
/// their order, on which the ranks have agreed.
std::vector<Index> upward_order(const Partition& partition) {
  std::vector<Index> order(partition.parts.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.empty() || partition.parts.front().gpu == none) return order;
  std::vector<Index> depth(order.size());
  for (Index p = count(order) - 1; p >= 0; --p) {
    if (partition.parts[p].ranks() > 1) continue;
    for (const Index c : partition.parts[p].outputs)
      depth[p] = std::max(depth[p], depth[partition.crossings[c].to] + 1);
  }
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return depth[a] > depth[b]; });
  return order;
}

/// Whether one GPU holds the factors of a whole tree, so that one launch can take all of its fronts.
template <class T>
bool suits_one_solver(const FactorView<T>& view) {
  const std::vector<Part>& parts = view.partition.parts;
  return view.resident && view.structure.tree.open_fronts.empty() && !parts.empty() && parts.back().ranks() == 1;
}

}  // namespace

template <class T>
TriangularSolver<T>::TriangularSolver(const FactorView<T>& view, const SolveShared<T>& solve_shared)
    : view_(view),
      rows_of_part_(view.partition.parts.size()),
      parts_(view.partition.parts.size()),
      upward_(upward_order(view.partition)) {
  const Partition& partition = view.partition;
  if (suits_one_solver(view)) {
    const Index last = count(parts_) - 1;
    upward_ = {last};
    parts_[last] = make_tree_solver(view_, work_, 0, last);
    rows_of_part_[last] = parts_[last]->extra_rows();
    return;
  }
  const Array<Front>& fronts = view.structure.tree.fronts;
  work_.slots.resize(fronts.size());
  for (Index f = 0; f < count(fronts); ++f) {
    const Index p = partition.part_of[f];
    if (partition.parts[p].schedule != Part::Schedule::large && partition.crossing_of[f] == none) continue;
    work_.slots[f] = std::exchange(rows_of_part_[p], rows_of_part_[p] + fronts[f].order());
  }
  for (Index p = 0; p < count(parts_); ++p) {
    switch (partition.parts[p].schedule) {
      case Part::Schedule::subtree: parts_[p] = make_subtree_solver(view_, work_, p); break;
      case Part::Schedule::forest: parts_[p] = make_tree_solver(view_, work_, p, p); break;
      case Part::Schedule::large: parts_[p] = make_large_solver(view_, work_, p, solve_shared); break;
    }
    rows_of_part_[p] += parts_[p]->extra_rows();
  }
}

template <class T>
void TriangularSolver<T>::solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) {
  solve([&](Task task) { group.submit(std::move(task)); }, b, x, columns, transposed);
}

template <class T>
void TriangularSolver<T>::solve(const Submit& submit, const Data<T>& b, const Data<T>& x, Index columns,
                                bool transposed) {
  make_room(columns);
  make_tasks(b, x, transposed, [&, submitted = std::int64_t{0}](Task task) mutable {
    if (task.place.kind == runtime::Place::Kind::gpu) task.priority = -++submitted;  // so that they start in order
    submit(std::move(task));
  });
}

template <class T>
Pass<T> TriangularSolver<T>::pass_for(Substitution step, const Data<T>& vectors) const {
  const Structure& structure = view_.structure;
  const Index n = count(view_.exponents.rows);
  const Block<T> block{vectors, 0, n, n, work_.columns};
  if (is_lower(step.triangle))
    return {step.triangle, structure.row_maps, structure.row_order, view_.exponents.rows, block, step.conjugated};
  return {step.triangle, structure.col_maps, structure.col_order, view_.exponents.cols, block, step.conjugated};
}

template <class T>
void TriangularSolver<T>::make_room(Index columns) {
  if (columns == work_.columns) return;
  work_.columns = 0;
  work_.of_part.clear();
  for (const Offset rows : rows_of_part_) work_.of_part.push_back(view_.devices.create(rows * columns));
  work_.columns = columns;
}

template <class T>
void TriangularSolver<T>::make_tasks(const Data<T>& b, const Data<T>& x, bool transposed, const Submit& submit) const {
  const Partition& partition = view_.partition;
  const auto [first, second] = view_.form.passes(transposed);
  const Pass<T> forward = pass_for(first, b);
  for (const Index p : upward_) parts_[p]->forward(forward, submit);

  const Pass<T> backward = pass_for(second, x);
  std::vector<Index> downward(upward_.rbegin(), upward_.rend());
  for (const Index p : downward) {
    for (Index above = none; const Index crossing : partition.parts[p].outputs) {
      const Index to = partition.crossings[crossing].to;
      if (to != std::exchange(above, to)) parts_[to]->hand_down(backward, p, submit);
    }
    parts_[p]->backward(backward, submit);
  }
  // Shared parts store on the host. They go last, so that x does not travel to a GPU and back.
  std::rotate(downward.begin(),
              std::ranges::find_if(downward, [&](Index p) { return partition.parts[p].ranks() == 1; }), downward.end());
  for (const Index p : downward) {
    parts_[p]->store(backward, p == downward.front() ? runtime::Mode::write : runtime::Mode::read_write, submit);
  }
}

#define SLUICE_INSTANTIATE(T) template class TriangularSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
