// One rank's equations, and its part in a refined solve. Its vectors have an element for each of its rows or columns.
#pragma once

#include "distributed/equations.hpp"
#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "factor/host_residual.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

/// All ranks of the grid make each call.
template <class T>
class RankSystem {
 public:
  /// The triangular solves. Their vectors are scaled: those of the rank's tree, and then those of its other unknowns.
  using Sweeps = std::function<Data<T>(const Data<T>& b, Index columns, bool transposed)>;

  RankSystem(runtime::Communicator& comm, Grid grid, Equations equations, Index tree_unknowns, Sweeps sweeps);

  /// What the factors make of b.
  Data<T> apply_inverse(const Data<T>& b, Index columns, bool transposed);
  /// Solves and refines. `values` begins with those of the rank's rows.
  Refined refine(const Data<T>& values, const Data<T>& b, const Data<T>& x, Index columns, double target);

 private:
  /// A rank that has some of our columns as ghosts.
  struct Reader {
    int rank;
    std::vector<Index> cols;
  };

  Index size() const { return equations_.pattern.order(); }
  Index size_with_ghosts() const { return size() + count(equations_.ghosts); }
  Data<T> sweep(View<const T> b, bool transposed);
  void store(const Data<T>& swept, View<T> x, bool transposed) const;
  /// Calls `move(first unknown, vectors)` on pieces that cover a sweep's vectors.
  template <class Move>
  void for_each_piece(T* vectors, Index columns, Move move) const;
  void fill_ghosts(View<T> x);
  std::vector<ResidualNorms> residual(const T* values, View<const T> b, View<T> x, View<const T> last_x, View<T> r);

  runtime::Communicator& comm_;
  const Grid grid_;
  const Equations equations_;
  const Index tree_unknowns_;
  const Sweeps sweeps_;
  std::vector<Reader> readers_;
};

}  // namespace sluice::distributed
