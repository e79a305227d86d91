// Random sparse systems, and the judges of their solutions. All numbers are complex doubles, whatever is solved in.
#pragma once

#include <complex>
#include <random>
#include <vector>

#include "sluice/sluice.hpp"
#include "support/forced_schedules.hpp"

namespace sluice::trial {

using Number = std::complex<double>;
using Vector = std::vector<Number>;

enum class Scalar { real32, real64, complex32, complex64 };

inline bool is_single(Scalar scalar) { return scalar == Scalar::real32 || scalar == Scalar::complex32; }
inline double epsilon_of(Scalar scalar) { return is_single(scalar) ? 0x1p-23 : 0x1p-52; }

/// Triplets, which may repeat.
struct Matrix {
  int order = 0;
  std::vector<int> rows{};
  std::vector<int> cols{};
  Vector values{};
  Pattern::Symmetry symmetry = Pattern::Symmetry::general;  ///< Only `pattern` heeds it.

  void add(int i, int j, Number value);
  Pattern pattern() const { return Pattern::triplets(order, rows, cols).triangle_of(symmetry); }
  /// The same pattern with a strong diagonal, if that is stored. A plan made for it knows nothing of this matrix.
  /// Unless asked for, it is not symmetric.
  Matrix tamed(bool symmetric = false) const;
  Vector times(const Vector& x, Operation operation = Operation::plain) const;
};

Matrix dense(const std::vector<Vector>& rows);

/// The seven-point Laplacian on a cube, with convection.
Matrix cube(int side);

enum class Family { general, zero_diagonal, weak_diagonal, badly_scaled, reducible, saddle_point, grid };
inline constexpr int families = 7;

enum class SymmetricFamily { definite, saddle_point, zero_diagonal, mixed_diagonal };
inline constexpr int symmetric_families = 4;

/// Draws numbers that the scalar type holds exactly.
class Random {
 public:
  Random(unsigned seed, Scalar scalar) : engine_(seed), scalar_(scalar) {}

  int below(int bound) { return static_cast<int>(engine_() % bound); }
  /// Of a modulus near 1.
  Number number();
  Vector vector(int size);
  /// A regular matrix whose diagonal is stored, even where it is zero.
  Matrix matrix(Family family, int order);
  /// The same for symmetric or Hermitian ones, whose order is rounded up to an even one.
  Matrix matrix(SymmetricFamily family, int order, bool hermitian);
  /// The matrix with the rows from `begin` to `end` scaled by powers of two that lie up to 60 decimal orders apart.
  Matrix with_wild_rows(Matrix a, int begin, int end);

 private:
  std::mt19937 engine_;
  Scalar scalar_;
};

/// max |b - Ax| / (|A||x| + |b|) over all columns, in extended precision.
double backward_error(const Matrix& a, const Vector& b, const Vector& x, Operation operation = Operation::plain);

/// What Eigen's dense LU says of a matrix.
struct Oracle {
  Vector x;
  Number phase;
  double log_magnitude;
  double condition;  ///< In the maximum norm.

  Oracle(const Matrix& a, const Vector& b);
};

/// From the eigenvalues of a regular Hermitian matrix.
Inertia dense_inertia(const Matrix& a);

double relative_distance(const Vector& found, const Vector& expected);

}  // namespace sluice::trial
