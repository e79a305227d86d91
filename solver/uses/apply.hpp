// Solves that leave the factors as they are, and the settings of a single solve.
#pragma once

#include "api/checked_solve.hpp"

namespace sluice {

/// x = inverse(M) b as the factors have it, for columns that lie where `arrays` says. `x` may be `b`.
template <class T>
void apply_factors(const System<T>& system, const CallerArrays<T>& arrays, std::span<const T> b, std::span<T> x);

/// The same in place, on the host.
template <class T>
void apply_in_place(const System<T>& system, std::span<T> x) {
  apply_factors<T>(system, CallerArrays<T>(system.devices, {}), x, x);
}

/// Throws `Failure::bad_input` for a setting that is out of range.
void validate(const SolveOptions& settings);

/// Throws `Failure::bad_input`, with the place, if an entry of these columns is not finite.
template <class T>
void require_finite_sides(std::span<const T> b, Index order, int index_base);

/// Adds the figures of one column's solution to those of its solve. `error` is the one that counts.
void add_column(Accuracy& accuracy, const ResidualNorms& norms, double error);

/// The error of a column that has missed the tolerance.
Error missed_tolerance(const ResidualNorms& norms, Offset side, double tolerance, int index_base,
                       const std::string& more = "");

/// `Solver::solve` with the tolerance and the limit of `settings`, in place and on the host. It is for the matrix or
/// its transpose, so the caller conjugates for the adjoint.
template <class T>
void solve_in_place(FactoredMatrix<T>& matrix, Options options, const SolveOptions& settings, std::span<T> x,
                    Accuracy& accuracy);

}  // namespace sluice
