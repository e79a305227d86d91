// What `ExtendedSolver` reads from its factors.
#include <fmt/core.h>

#include "supernodes/triangles.hpp"
#include "uses/checked_inverse.hpp"
#include "uses/extended_solver.hpp"
#include "uses/schur_complement.hpp"

namespace sluice {
namespace {

/// Whether D has no pair, and only positive pivots.
template <class T>
bool is_positive(const Supernodes<T>& factors) {
  for (const Supernode<T>& node : factors.nodes) {
    const kernels::BlockDiagonal<T> d{node.square(), factors.symmetry};
    for (Index k = 0; k < node.pivots; ++k) {
      if (d.opens_pair(k) || !(std::real(d.square(k, k)) > 0)) return false;
    }
  }
  return true;
}

}  // namespace

template <class T>
Factorer<T>& ExtendedSolver<T>::other_factors(Form form, bool strict) {
  const bool has_strict = other_ && other_->recipe().caution.shuffle != 0;
  if (other_ && (has_strict || !strict) && (form == Form::automatic || other_->recipe().form == form)) return *other_;
  other_.reset();
  const Recipe recipe{options_.pivot_threshold,
                      options_.ordering,
                      {.fronts = true, .full_precision = true, .whole = true},
                      form == Form::automatic ? options_.form : form};
  auto other = std::make_unique<Factorer<T>>(devices_, team_, options_, matrix_->matrix(false),
                                             strict ? recipe.strict() : recipe);
  other->factor(false);
  return *(other_ = std::move(other));
}

template <class T>
SharedSupernodes<T> ExtendedSolver<T>::definite_factors() {
  require_one_rank("Cholesky's factor");
  require_regular("Cholesky factor");
  Factorer<T>& present = *matrix_->factorer();
  if (present.symmetry() == Symmetry::hermitian && !matrix_->is_mixed() && is_positive(*present.supernodes(true)))
    return present.supernodes(true);
  SharedSupernodes<T> factors = other_factors(Form::cholesky).supernodes(true);
  if (!is_positive(*factors)) throw Error(Failure::indefinite, "the matrix is not positive definite");
  return factors;
}

template <class T>
Triangles<T> ExtendedSolver<T>::triangles() {
  return using_factors([&](FactoredMatrix<T>& factored) {
    require_one_rank("reading L and U");
    require_regular("L and U");
    if (factored.order() == 0) return Triangles<T>{};
    Factorer<T>& factorer = factored.is_mixed() ? other_factors(Form::automatic) : *factored.factorer();
    return lu_triangles(*runtime_, *factorer.supernodes(false));
  });
}

template <class T>
Triangles<T> ExtendedSolver<T>::cholesky() {
  return using_factors([&](FactoredMatrix<T>& factored) {
    return factored.order() == 0 ? Triangles<T>{} : cholesky_triangle(*runtime_, *definite_factors());
  });
}

/// No refinement helps these entries, and their errors grow with the condition number. So the check asks for half of
/// the digits, and is there to catch unstable factors.
template <class T>
CscMatrix<T> ExtendedSolver<T>::selected_inverse() {
  accuracy_ = {};
  return using_factors([&](FactoredMatrix<T>& factored) {
    require_one_rank("the selected inverse");
    require_regular("inverse");
    if (factored.order() == 0) return CscMatrix<T>{};
    const double limit = std::max(1 / half_the_digits<T>, options_.tolerance.value_or(default_tolerance<T>));
    const auto from = [&](Factorer<T>& factorer) {
      return checked_inverse(factored.matrix(false), *factorer.supernodes(false));
    };
    std::optional<CheckedInverse<T>> found;
    // The errors grow with the squares of the multipliers, unseen by the check. Single precision has no room for that.
    const bool strict = sizeof(Real<T>) < sizeof(double) && factored.form() != Form::cholesky;
    if (!factored.is_mixed() && !strict) found = from(*factored.factorer());
    if (!found) found = from(other_factors(Form::automatic, strict));
    if (!(found.value().error <= limit)) found = from(other_factors(Form::automatic, true));
    accuracy_.strict_error = accuracy_.componentwise_error = found.value().error;
    if (found->error <= limit) return std::move(found->entries);
    throw Error(
        Failure::inaccurate,
        fmt::format("the accuracy was not reached: A times its inverse has an error of {:.1e} on the diagonal, in "
                    "row {}, and the limit is {:.1e}",
                    found->error, Offset{found->worst_row} + options_.index_base, limit));
  });
}

template <class T>
std::int64_t ExtendedSolver<T>::rank() {
  if (deflation_) return deflation_->pinned().order() - std::ssize(deflation_->pins());
  if (this->on_ranks() == nullptr) this->factored();
  if (options_.singular == Singular::solve) return matrix_->order();
  throw Error(Failure::bad_input, "the rank and the null space are found only if the option singular is solve");
}

template <class T>
std::vector<T> ExtendedSolver<T>::null_space(Operation operation) {
  if (const std::int64_t found = rank(); found == matrix_->order()) return {};
  return using_factors([&](FactoredMatrix<T>& /*factored*/) {
    const Array<T>& basis = deflation_->null_space(operation != Operation::plain).values;
    std::vector<T> columns(basis.begin(), basis.end());
    if (operation == Operation::adjoint) conjugate_all<T>(columns);
    return columns;
  });
}

template <class T>
std::vector<T> ExtendedSolver<T>::schur(Indices keep) {
  return this->guarded([&] {
    const kernels::cpu::SingleThreadedBlas blas;
    const StoredMatrix<T>& matrix = (matrix_ && !this->solve_ ? *matrix_ : this->analyzed()).matrix(false);
    const auto values = runtime::acquire(matrix.values);
    const Pattern pattern = Pattern::csr(matrix.order(), matrix.pattern.starts, matrix.pattern.cols);
    SchurComplement<T> complement(devices_, team_, options_, pattern, values.span(), keep);
    complement.factor(values.span(), accuracy_ = {});
    return std::vector<T>(complement.matrix().begin(), complement.matrix().end());
  });
}

#define SLUICE_INSTANTIATE(T)                                         \
  template Factorer<T>& ExtendedSolver<T>::other_factors(Form, bool); \
  template SharedSupernodes<T> ExtendedSolver<T>::definite_factors(); \
  template Triangles<T> ExtendedSolver<T>::triangles();               \
  template Triangles<T> ExtendedSolver<T>::cholesky();                \
  template CscMatrix<T> ExtendedSolver<T>::selected_inverse();        \
  template std::int64_t ExtendedSolver<T>::rank();                    \
  template std::vector<T> ExtendedSolver<T>::null_space(Operation);   \
  template std::vector<T> ExtendedSolver<T>::schur(Indices);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
