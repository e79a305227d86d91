// The triangular solves with multifrontal factors.
//
// They mirror the factorization. Each front has a work vector with a row for each of its rows. Going forward, a front
// takes its pivot rows from b, adds its children's borders and eliminates; in L D L' it then divides by D. Going
// backward, it solves for its pivots and hands each child its border. No two tasks write one place, so the sums always
// come in the same order.
#pragma once

#include <memory>
#include <optional>

#include "factor/view.hpp"

namespace sluice {

using Submit = std::function<void(Task)>;

/// Solves with one triangle of a shared front, together with the other ranks of its grid. Going forward, the ranks'
/// work vectors add up to the front's. Going backward, each has the whole.
template <class T>
using SolveShared = std::function<void(const LargeFront<T>&, kernels::Triangle, Symmetry, const Block<T>& work)>;

/// One direction of a solve, with the arrays that it goes by: those of the matrix's rows, or those of its columns.
template <class T>
struct Pass {
  kernels::Triangle triangle;
  Data<const Index> maps;
  Data<const Index> order;
  Data<const std::int16_t> exponents;
  Block<T> vectors;  ///< b going forward, x going backward.
  bool conjugated = false;

  kernels::Numbering numbering(const TaskContext& context) const {
    return {context[order], context[exponents], conjugated};
  }
};

/// The work vectors of all fronts: a handle for each part.
template <class T>
struct WorkVectors {
  Index columns = 0;
  Array<Offset> slots;  ///< For each front, the rows that lie before its own in its part.
  std::vector<Data<T>> of_part;
};

/// The part of a large front's tile that holds factors: all rows for pivot columns, and the pivot rows for the others.
template <class T>
struct Strip {
  Block<T> block;
  Index tile;
  int gpu;
  Index first_col;
  Index first_row = 0;  ///< A symmetric front has none above the diagonal.
};

/// Those of a large front that one rank holds, from left to right in the settled front.
template <class T>
std::vector<Strip<T>> strips_of(const FactorView<T>& view, Index part);

/// Makes the tasks of one part. There is a subclass for each schedule.
template <class T>
class PartSolver {
 public:
  PartSolver(const FactorView<T>& view, const WorkVectors<T>& work, Index p)
      : view_(view), tree_(view.structure.tree), work_(work), p_(p), part_(view.partition.parts[p]) {}
  virtual ~PartSolver() = default;

  /// The rows that it needs in its work vectors after those of its fronts.
  virtual Offset extra_rows() const { return 0; }

  virtual void forward(const Pass<T>& pass, const Submit& submit) const = 0;
  virtual void backward(const Pass<T>& pass, const Submit& submit) const = 0;
  /// Hands the fronts of part `below` their borders, unless `backward` has done so.
  virtual void hand_down(const Pass<T>& /*pass*/, Index /*below*/, const Submit& /*submit*/) const {}
  /// Puts the part's rows of the solution in `pass.vectors`, which it uses in `mode`.
  virtual void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const = 0;

 protected:
  const Data<T>& own_work() const { return work_.of_part[p_]; }

  Block<T> work_of(Index f) const {
    const Index order = tree_.fronts[f].order();
    return {work_.of_part[view_.partition.part_of[f]], work_.slots[f] * work_.columns, order, order, work_.columns};
  }

  /// A task on the part's device. If `children` is given, it uses the work vectors of the parts just below in that
  /// mode.
  Task task(const char* name, std::vector<runtime::Access> data, std::optional<runtime::Mode> children = {}) const {
    for (Index i = 0; children && i < count(part_.inputs); ++i) {
      add_access(data, {work_.of_part[view_.partition.crossings[part_.inputs[i]].from], *children});
    }
    return {.name = name, .data = std::move(data), .priority = p_, .place = place_of(part_.gpu)};
  }

  const FactorView<T>& view_;
  const AssemblyTree& tree_;
  const WorkVectors<T>& work_;
  Index p_;
  const Part& part_;
};

template <class T>
std::unique_ptr<PartSolver<T>> make_subtree_solver(const FactorView<T>&, const WorkVectors<T>&, Index part);
/// For a forest, or for all parts of a tree on one GPU, which then use the work vectors of the last.
template <class T>
std::unique_ptr<PartSolver<T>> make_tree_solver(const FactorView<T>&, const WorkVectors<T>&, Index first, Index last);
template <class T>
std::unique_ptr<PartSolver<T>> make_large_solver(const FactorView<T>&, const WorkVectors<T>&, Index part,
                                                 SolveShared<T>);

/// The solves with all parts. It stays good for later factors as long as they are laid out in the same way.
template <class T>
class TriangularSolver {
 public:
  TriangularSolver(const FactorView<T>& view, const SolveShared<T>& solve_shared);

  /// See `Factorization::solve`.
  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed);
  /// The same, for tasks that do not go to a group.
  void solve(const Submit& submit, const Data<T>& b, const Data<T>& x, Index columns, bool transposed);

 private:
  void make_room(Index columns);
  Pass<T> pass_for(Substitution step, const Data<T>& vectors) const;
  void make_tasks(const Data<T>& b, const Data<T>& x, bool transposed, const Submit& submit) const;

  const FactorView<T> view_;
  std::vector<Offset> rows_of_part_;
  WorkVectors<T> work_;
  std::vector<std::unique_ptr<PartSolver<T>>> parts_;
  std::vector<Index> upward_;  ///< The parts, each after those below it.
};

}  // namespace sluice
