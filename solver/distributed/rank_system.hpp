// One rank's part in a linear system. Its vectors have an element for each of its own rows or columns.
#pragma once

#include "distributed/rank_fronts.hpp"
#include "distributed/rank_matrix.hpp"

namespace sluice::distributed {

/// A x = b, or the same with the transpose. All ranks make each call, in a run of the communicator.
template <class T>
class RankSystem final : public HostSystem<T> {
 public:
  /// Keeps references to its arguments.
  RankSystem(runtime::Runtime& rt, RankMatrix<T>& matrix, RankFronts<T>& fronts, bool transposed)
      : rt_(rt), matrix_(matrix), fronts_(fronts), transposed_(transposed) {}

  runtime::Runtime& runtime() const override { return rt_; }
  HostMatrix<T>& host_matrix() const override { return matrix_.side(transposed_); }
  void apply_inverse(std::span<const T> b, std::span<T> x, bool flipped) const override;

  /// Solves, and refines each column as far as `Convergence` says. Returns the number of steps.
  int refine(View<const T> b, View<T> x, double target, std::span<ResidualNorms> norms) const;

 private:
  runtime::Acquired<T> sweep(View<const T> b, bool flipped) const;

  runtime::Runtime& rt_;
  RankMatrix<T>& matrix_;
  RankFronts<T>& fronts_;
  const bool transposed_;
};

}  // namespace sluice::distributed
