// A linear system as the rescues, probes and estimates see it: through vectors in host memory. Its rows may be divided
// among ranks. Then each vector holds a rank's own elements, all ranks make each call, and norms are those of the
// whole.
#pragma once

#include <algorithm>
#include <span>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice {

using kernels::ResidualNorms;

template <class T>
class StoredMatrix;

/// Which elements of a whole vector are here.
struct Elements {
  Index size;
  Index order;
  const Index* names = nullptr;  ///< Ascending. Null stands for 0, 1, 2 and so on.

  Index name_of(Index i) const { return names != nullptr ? names[i] : i; }
  /// The way back, or `none`.
  Index place_of(Index name) const {
    const auto i = names != nullptr ? static_cast<Index>(std::lower_bound(names, names + size, name) - names) : name;
    return i < size && name_of(i) == name ? i : none;
  }
};

/// Joins the numbers of the ranks that hold a vector. As it stands, it is for a single one.
class Reductions {
 public:
  /// Replaces each number by its sum over the ranks.
  virtual void add_up(std::span<double> /*numbers*/) const {}
  virtual double largest(double own) const { return own; }

  bool any(bool own) const { return largest(own ? 1 : 0) > 0; }
  /// Of a real or a complex number in double precision.
  template <class Wide>
  Wide sum(Wide own) const {
    add_up({reinterpret_cast<double*>(&own), is_complex<Wide> ? 2U : 1U});
    return own;
  }

 protected:
  ~Reductions() = default;
};

/// A matrix M, which judges solutions.
template <class T>
class HostMatrix : public Reductions {
 public:
  /// Those of b and of x. A rank has as many of one as of the other.
  virtual Elements row_elements() const = 0;
  virtual Elements col_elements() const = 0;
  virtual Index row_length(Index i) const = 0;

  /// r = b - M x. `last_x` is the iterate before x, if there is one.
  virtual ResidualNorms residual(std::span<const T> b, std::span<const T> x, std::span<T> r,
                                 const T* last_x = nullptr) const = 0;
  /// The denominators of the rows' backward errors: |M||x| + |b|, with the allowance for underflow.
  virtual Array<double> row_sizes(std::span<const T> b, std::span<const T> x) const = 0;
  /// The sum of the moduli in each row.
  virtual Array<double> row_sums() const = 0;
  /// All of the matrix, or null if it is divided.
  virtual StoredMatrix<T>* whole() = 0;

 protected:
  ~HostMatrix() = default;
};

/// M x = b, with factors that propose solutions.
template <class T>
class HostSystem {
 public:
  virtual runtime::Runtime& runtime() const = 0;
  virtual HostMatrix<T>& host_matrix() const = 0;
  /// x = inverse(M) b, as the factors have it; with `flipped`, the same for the transpose of M. x is ready when it
  /// returns.
  virtual void apply_inverse(std::span<const T> b, std::span<T> x, bool flipped = false) const = 0;

 protected:
  ~HostSystem() = default;
};

}  // namespace sluice
