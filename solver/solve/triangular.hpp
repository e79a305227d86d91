// The triangular solves with multifrontal factors.
//
// They mirror the factorization. Each front has a work vector with a row for each of its rows. Going forward, a front
// takes its pivot rows from b, adds its children's borders and eliminates. Going backward, it solves for its pivots
// and hands each child its border. No two tasks write one place, so the sums always come in the same order.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "factor/factors.hpp"
#include "factor/partition.hpp"
#include "factor/structure.hpp"

namespace sluice {

/// Handles on the two arrays of a `Scaling`.
struct Exponents {
  Data<const std::int16_t> rows;
  Data<const std::int16_t> cols;
};

template <class T>
struct SolveInputs {
  Devices<T>& devices;
  const Structure& structure;  ///< The settled one.
  const Partition& partition;
  const Factors<T>& factors;
  const Exponents& exponents;
  bool resident = false;  ///< The factors stay on a GPU, under the same handles, so that a solve can be replayed.
};

/// What one direction of a solve goes by: the rows of the matrix, or its columns.
template <class T>
struct Pass {
  kernels::Triangle triangle;
  Data<const Index> maps;
  Data<const Index> order;
  Data<const std::int16_t> exponents;
  Block<T> vectors;  ///< b going forward, x going backward.

  kernels::Numbering numbering(const TaskContext& context) const { return {context[order], context[exponents]}; }
};

/// The work vectors of all fronts: a handle for each part.
template <class T>
struct WorkVectors {
  Index columns = 0;
  Array<Offset> slots;  ///< For each front, the rows that lie before its own in its part.
  std::vector<Data<T>> of_part;
};

/// Makes the tasks of one part.
template <class T>
class PartSolver : protected SolveInputs<T> {
 public:
  using Submit = std::function<void(Task)>;

  PartSolver(const SolveInputs<T>& inputs, const WorkVectors<T>& work, Index p)
      : SolveInputs<T>(inputs), tree_(inputs.structure.tree), work_(work), p_(p), part_(inputs.partition.parts[p]) {}
  virtual ~PartSolver() = default;

  /// The rows that it needs in its work vectors after those of its fronts.
  virtual Offset extra_rows() const { return 0; }

  virtual void forward(const Pass<T>& pass, const Submit& submit) const = 0;
  virtual void backward(const Pass<T>& pass, const Submit& submit) const = 0;
  /// Hands the fronts of part `below` their borders, unless `backward` has done so.
  virtual void hand_down(const Pass<T>& /*pass*/, Index /*below*/, const Submit& /*submit*/) const {}
  /// Puts the part's rows of the solution in `pass.vectors`, which it uses in `mode`.
  virtual void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const = 0;
  /// Puts its pivots in their places in `pivots`, which must have a value.
  virtual void copy_pivots(const Data<T>& pivots, const Submit& submit) const = 0;

 protected:
  const Data<T>& own_work() const { return work_.of_part[p_]; }

  Block<T> work_of(Index f) const {
    const Index order = tree_.fronts[f].order();
    return {work_.of_part[this->partition.part_of[f]], work_.slots[f] * work_.columns, order, order, work_.columns};
  }

  kernels::ChildVectors<T> vectors_of(Index child, const Pass<T>& pass, const TaskContext& context) const {
    const Front& front = tree_.fronts[child];
    return {work_of(child).in(context).row_range(front.pivots, front.order()), context[pass.maps] + front.first_map};
  }

  /// A task on the part's device. It uses the work vectors of the parts just below in `children`, if that is given.
  Task task(const char* name, std::vector<runtime::Access> data, std::optional<runtime::Mode> children = {}) const {
    for (Index i = 0; children && i < count(part_.inputs); ++i) {
      add_access(data, {work_.of_part[this->partition.crossings[part_.inputs[i]].from], *children});
    }
    return {.name = name, .data = std::move(data), .priority = p_, .place = place_of(part_.gpu)};
  }

  const AssemblyTree& tree_;
  const WorkVectors<T>& work_;
  Index p_;
  const Part& part_;
};

template <class T>
std::unique_ptr<PartSolver<T>> make_subtree_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work,
                                                   Index part);
template <class T>
std::unique_ptr<PartSolver<T>> make_forest_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work, Index part);
template <class T>
std::unique_ptr<PartSolver<T>> make_tiled_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work, Index part);

/// It stays good for later factors as long as they are laid out in the same way.
template <class T>
class TriangularSolver {
 public:
  explicit TriangularSolver(const SolveInputs<T>& inputs);

  /// See `Factorization::solve`.
  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed);

  /// Its two halves. In between, the border of an open root holds what the root adds to the right-hand side above it,
  /// and has to be given the solution there.
  void forward(TaskGroup& group, const Data<T>& b, Index columns, bool transposed);
  Block<T> border_of(Index root) const;
  void backward(TaskGroup& group, const Data<T>& x, bool transposed);

  /// The diagonal of U, in the order of elimination.
  Data<T> pivots() const;

 private:
  using Submit = typename PartSolver<T>::Submit;

  /// The tasks of a solve from one pair of vectors to another.
  struct Recording {
    Data<T> b;
    Data<T> x;
    runtime::TaskGraph head;  ///< Keeps the GPU busy while the host launches the large graph of the rest.
    runtime::TaskGraph rest;
  };

  void make_room(Index columns);
  Recording record(bool transposed) const;
  Pass<T> pass_for(kernels::Triangle triangle, const Data<T>& vectors) const;
  void go_forward(const Data<T>& b, bool transposed, const Submit& submit) const;
  void go_backward(const Data<T>& x, bool transposed, const Submit& submit) const;

  SolveInputs<T> inputs_;
  std::vector<Offset> rows_of_part_;
  WorkVectors<T> work_;
  std::vector<std::unique_ptr<PartSolver<T>>> parts_;
  std::array<std::optional<Recording>, 2> recordings_;  ///< Of the plain solve, and of the transposed one.
  std::vector<Index> upward_;                           ///< The parts, each after those below it.
};

}  // namespace sluice
