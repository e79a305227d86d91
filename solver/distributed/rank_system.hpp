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
  /// The triangular solves. They return x.
  using Sweeps = std::function<Data<T>(const Data<T>& b, Index columns, bool transposed)>;

  RankSystem(runtime::Communicator& comm, Grid grid, Equations equations, Sweeps sweeps);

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
  /// Puts what the factors make of b, which is packed, in the rows of x that are no ghosts.
  void apply_inverse(View<const T> b, View<T> x);
  void fill_ghosts(View<T> x);
  std::vector<ResidualNorms> residual(const T* values, View<const T> b, View<T> x, View<const T> last_x, View<T> r);

  runtime::Communicator& comm_;
  const Grid grid_;
  const Equations equations_;
  const Sweeps sweeps_;
  std::vector<Reader> readers_;
};

}  // namespace sluice::distributed
