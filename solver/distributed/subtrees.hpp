// The subtrees of one rank, on the single-node engine. Their roots leave Schur complements to shared fronts.
#pragma once

#include <map>

#include "distributed/shared_front.hpp"
#include "factor/multifrontal.hpp"

namespace sluice::distributed {

template <class T>
class Subtrees {
 public:
  /// `names` has the matrix's column for each pivot of the tree, and is kept by reference.
  Subtrees(const Site<T>& site, AssemblyTree tree, std::span<const Index> names, const Target& target);

  FactorCounts factor(const Data<T>& values, FactorRequest request);
  /// These two are for a root with a border, after `factor`.
  Leftover<T> take_leftover(Index root);
  std::vector<Index> delayed_names(Index root) const;

  /// A solve is `forward`, which leaves the roots' parts of the right-hand side in their borders; then putting their
  /// parts of the solution there; and `backward`. b and x begin with `columns` vectors as long as the tree has pivots.
  void forward(const Data<T>& b, Index columns, bool transposed);
  View<T> border(Index root);
  void backward(const Data<T>& x, bool transposed);

  Determinant<T> determinant();
  Offset peak_host_bytes() const { return engine_->peak_host_bytes(); }
  Offset peak_device_bytes() const { return engine_->peak_device_bytes(); }

 private:
  struct Root {
    Index border;  ///< As planned.
    Index delayed = 0;
    Index first_delayed = 0;  ///< Among the settled tree's rows and columns.
    Index first_row = 0;      ///< Among the borders.
    Contribution<T> pieces{};
  };

  std::span<const Index> delayed(const Root& root, bool cols) const;
  void copy_borders(TaskGroup& group, const Data<T>& borders, bool outward);

  const Site<T>& site_;
  std::span<const Index> names_;
  Index order_;
  std::map<Index, Root> roots_;
  std::unique_ptr<FrontalFactorization<T>> engine_;
  Index eliminated_;
  Index border_rows_ = 0;
  Index columns_ = 0;
  std::vector<T> borders_;
};

}  // namespace sluice::distributed
