#include "uses/extended_solver.hpp"

#include <fmt/core.h>

#include "core/loops.hpp"
#include "distributed/team.hpp"
#include "sluice/kernels/blas.hpp"
#include "supernodes/host_factors.hpp"
#include "supernodes/substitution.hpp"
#include "supernodes/triangles.hpp"
#include "uses/apply.hpp"
#include "uses/checked_inverse.hpp"
#include "uses/chosen_rows.hpp"
#include "uses/deflation.hpp"
#include "uses/schur_complement.hpp"
#include "uses/strided.hpp"

namespace sluice {
namespace {

/// Factors in single precision cannot tell a null vector from one that is merely small.
Options with_fitting_precision(Options options) {
  if (options.singular == Singular::solve) options.precision = Precision::full;
  return options;
}

template <class T>
bool is_conjugated(Operation operation) {
  return is_complex<T> && operation == Operation::adjoint;
}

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
ExtendedSolver<T>::ExtendedSolver(std::shared_ptr<runtime::Runtime> runtime, Options options, KernelFactory<T> kernels,
                                  distributed::Team* team)
    : Base(std::move(runtime), with_fitting_precision(std::move(options)), kernels, team) {
  if (options_.singular == Singular::solve) require_one_rank("solving a singular system");
}

template <class T>
ExtendedSolver<T>::~ExtendedSolver() = default;

template <class T>
template <class Call>
auto ExtendedSolver<T>::using_factors(Call call) {
  return this->guarded([&] {
    const kernels::cpu::SingleThreadedBlas blas;
    FactoredMatrix<T>& factored = deflation_ ? deflation_->pinned() : this->factored();
    const int before = factored.replacements();
    const auto follow = [&] {
      if (factored.replacements() != before) note_statistics();
    };
    try {
      auto result = call(factored);
      follow();
      return result;
    } catch (...) {
      follow();
      throw;
    }
  });
}

template <class T>
void ExtendedSolver<T>::note_statistics() {
  Statistics current = (deflation_ ? deflation_->pinned() : *matrix_).statistics();
  current.analysis_steps = std::move(this->statistics_.analysis_steps);
  current.order = matrix_->order();
  current.entries = matrix_->matrix(false).pattern.entries();
  this->statistics_ = std::move(current);
}

template <class T>
void ExtendedSolver<T>::require_one_rank(const char* what) const {
  if (team_ == nullptr || team_->comm().size() == 1) return;
  throw Error(Failure::bad_input, fmt::format("{} is not supported across ranks", what));
}

template <class T>
void ExtendedSolver<T>::require_regular(const char* what) const {
  if (!deflation_) return;
  throw Error(Failure::singular, fmt::format("the matrix is singular, with rank {} of {}, so there is no {}",
                                             matrix_->order() - count(deflation_->pins()), matrix_->order(), what));
}

template <class T>
void ExtendedSolver<T>::forget_factors() {
  deflation_.reset();
  other_.reset();
}

template <class T>
void ExtendedSolver<T>::analyze(const Pattern& pattern, std::span<const T> values) {
  forget_factors();
  try {
    Base::analyze(pattern, values);
  } catch (const Error& error) {
    if (options_.singular == Singular::error || error.failure() != Failure::singular) throw;
    this->guarded([&] {  // it is structurally singular, and is analyzed once it has its pins
      this->solve_.emplace(*matrix_, arrays_, options_);
      note_statistics();
    });
  }
}

template <class T>
void ExtendedSolver<T>::factor(std::span<const T> values, bool reuse_pivots) {
  other_.reset();
  if (options_.singular == Singular::solve) {
    return this->guarded([&] {
      const kernels::cpu::SingleThreadedBlas blas;
      this->analyzed();
      this->recycling_.reset();
      try {
        arrays_.with_values(values, [&](std::span<const T> given) { factor_despite_singularity(given, reuse_pivots); });
      } catch (...) {
        matrix_->give_up_factors();
        throw;
      }
      note_statistics();
    });
  }
  if (std::exchange(deflation_, nullptr)) {  // it was loaded, and the matrix itself has had no analysis
    this->guarded([&] {
      arrays_.with_values(values, [&](std::span<const T> given) { matrix_->take_values(given); });
      matrix_->analyze();
    });
  }
  Base::factor(values, reuse_pivots);
}

template <class T>
void ExtendedSolver<T>::factor_despite_singularity(std::span<const T> values, bool reuse_pivots) {
  std::unique_ptr<Deflation<T>> deflation = std::move(deflation_);
  if (deflation && reuse_pivots) {
    matrix_->take_values(values);
    if (deflation->refactor()) return void(deflation_ = std::move(deflation));
  }
  deflation = std::make_unique<Deflation<T>>(devices_, options_, matrix_->matrix(false));
  std::optional<Error> refusal;
  try {
    if (matrix_->factorer() == nullptr) {
      matrix_->take_values(values);
      matrix_->analyze();
    }
    matrix_->factor(values, reuse_pivots);
    if (matrix_->order() == 0) return;
    matrix_->confirm_factors();
  } catch (const Error& error) {
    if (error.failure() != Failure::singular && error.failure() != Failure::indefinite) throw;
    refusal = error;
    matrix_->give_up_factors();
  }
  if (deflation->search(refusal ? nullptr : &*matrix_)) {
    matrix_->give_up_factors();
    deflation_ = std::move(deflation);
  } else if (refusal) {
    throw Error(*refusal);
  }
}

template <class T>
bool ExtendedSolver<T>::refactor(const Pattern& pattern, std::span<const T> values) {
  const bool fits = this->solve_ && this->guarded([&] { return matrix_->follow(pattern); });
  const bool has_pivots = fits && (deflation_ || matrix_->has_factors());
  if (!fits) analyze(pattern, values);
  factor(values, has_pivots);
  return fits;
}

template <class T>
void ExtendedSolver<T>::solve_packed(const SolveOptions& settings, std::span<T> x, Accuracy& accuracy) {
  deflation_ ? deflation_->solve(settings, x, accuracy) : solve_in_place(*matrix_, options_, settings, x, accuracy);
}

template <class T>
Accuracy ExtendedSolver<T>::solve(std::span<const T> b, std::span<T> x, const SolveOptions& settings) {
  if (!deflation_ && !settings.tolerance && !settings.most_steps && settings.b_stride == 0 && settings.x_stride == 0)
    return Base::solve(b, x, settings.operation);
  accuracy_ = {};
  return using_factors([&](FactoredMatrix<T>& factored) {
    validate(settings);
    StridedVectors<T>(arrays_, factored.order(), b, x, settings)
        .through_host(is_conjugated<T>(settings.operation),
                      [&](std::span<T> columns) { solve_packed(settings, columns, accuracy_); });
    return accuracy_;
  });
}

template <class T>
void ExtendedSolver<T>::apply(std::span<const T> b, std::span<T> x, const SolveOptions& settings) {
  using_factors([&](FactoredMatrix<T>& factored) {
    const bool transposed = settings.operation != Operation::plain;
    const StridedVectors<T> vectors(arrays_, factored.order(), b, x, settings);
    if (factored.order() == 0) return true;
    System<T> system = factored.system(false);
    system.transposed = transposed;  // only the factors are used, so the matrix need not be transposed
    if (vectors.is_packed() && !deflation_ && !is_conjugated<T>(settings.operation))
      return apply_factors(system, arrays_, b, x), true;
    vectors.through_host(is_conjugated<T>(settings.operation), [&](std::span<T> columns) {
      deflation_ ? deflation_->apply(transposed, columns) : apply_in_place(system, columns);
    });
    return true;
  });
}

template <class T>
Accuracy ExtendedSolver<T>::solve_rows(const SparseColumns<T>& b, Indices rows, std::span<T> x,
                                       const SolveOptions& settings) {
  accuracy_ = {};
  return using_factors([&](FactoredMatrix<T>& factored) {
    require_one_rank("a solve for chosen rows");
    validate(settings);
    if (settings.b_stride != 0 || settings.x_stride != 0)
      throw Error(Failure::bad_input, "a solve for chosen rows takes no leading dimensions");
    const ChosenRows<T> job(factored.order(), b, rows, x, is_conjugated<T>(settings.operation), options_.index_base);
    const double tolerance = settings.tolerance.value_or(options_.tolerance.value_or(default_tolerance<T>));
    if (job.empty() ||
        (!deflation_ && job.solve_pruned(factored, settings.operation != Operation::plain, tolerance, accuracy_)))
      return accuracy_;
    job.solve_whole([&](std::span<T> columns, Accuracy& own) { solve_packed(settings, columns, own); }, accuracy_);
    return accuracy_;
  });
}

template <class T>
Factorer<T>& ExtendedSolver<T>::other_factors(Form form, bool strict) {
  if (other_ && !strict && (form == Form::automatic || other_->recipe().form == form)) return *other_;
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

template <class T>
void ExtendedSolver<T>::solve_half(std::span<const T> b, std::span<T> x, Operation operation) {
  using_factors([&](FactoredMatrix<T>& factored) {
    const Index n = factored.order();
    const bool conjugated = is_complex<T> && operation == Operation::transpose;
    StridedVectors<T>(arrays_, n, b, x, {}).through_host(conjugated, [&](std::span<T> columns) {
      const SharedSupernodes<T> factors = definite_factors();
      const View<T> all = packed(columns.data(), n, static_cast<Index>(columns.size() / n));
      share_columns(*runtime_, all.cols, [&](Index begin, Index end) {
        solve_half_with<T>(*factors, all.col_range(begin, end), all.col_range(begin, end),
                           operation != Operation::plain);
      });
    });
    return true;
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
    if (!factored.is_mixed()) found = from(*factored.factorer());
    if (!found) found = from(other_factors(Form::automatic));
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
double ExtendedSolver<T>::condition_estimate() {
  return deflation_ ? HUGE_VAL : Base::condition_estimate();
}

template <class T>
double ExtendedSolver<T>::solution_condition(std::span<const T> b, std::span<const T> x, Operation operation) {
  require_regular("condition number of a solution");
  return Base::solution_condition(b, x, operation);
}

template <class T>
double ExtendedSolver<T>::forward_error_bound(std::span<const T> b, std::span<const T> x) {
  require_regular("bound on the forward error");
  return Base::forward_error_bound(b, x);
}

template <class T>
Determinant<T> ExtendedSolver<T>::determinant() {
  return deflation_ ? Determinant<T>{0, -HUGE_VAL} : Base::determinant();
}

template <class T>
Form ExtendedSolver<T>::form() {
  return using_factors([&](FactoredMatrix<T>& factored) {
    return factored.statistics().method == "stored" ? loaded_form_ : factored.form();
  });
}

template <class T>
std::int64_t ExtendedSolver<T>::rank() {
  return using_factors([&](FactoredMatrix<T>& factored) {
    if (deflation_) return factored.order() - std::ssize(deflation_->pins());
    if (options_.singular == Singular::solve) return Offset{factored.order()};
    throw Error(Failure::bad_input, "the rank and the null space are found only if the option singular is solve");
  });
}

template <class T>
std::vector<T> ExtendedSolver<T>::null_space(Operation operation) {
  if (rank() == matrix_->order()) return {};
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
    const StoredMatrix<T>& matrix = (matrix_ ? *matrix_ : this->analyzed()).matrix(false);
    const auto values = runtime::acquire(matrix.values);
    const Pattern pattern = Pattern::csr(matrix.order(), matrix.pattern.starts, matrix.pattern.cols);
    SchurComplement<T> complement(devices_, team_, options_, pattern, values.span(), keep);
    complement.factor(values.span(), accuracy_ = {});
    return std::vector<T>(complement.matrix().begin(), complement.matrix().end());
  });
}

template <class T>
void ExtendedSolver<T>::save(const ByteSink& sink) {
  const Form present = form();
  using_factors([&](FactoredMatrix<T>& factored) {
    stored::Factored<T> contents{nullptr, present, deflation_ ? deflation_->pins() : std::vector<Pin<T>>()};
    if (factored.order() > 0) {
      contents.factors = factored.factorer()->supernodes(false);
    } else {
      contents = {std::make_shared<Supernodes<T>>(), Form::lu};
      contents.factors->block_starts = {0};
    }
    const StoredMatrix<T>& matrix = matrix_->matrix(false);
    stored::save<T>({matrix.pattern, runtime::acquire(matrix.values).span()}, contents, sink);
    return true;
  });
}

/// A file that is refused leaves the solver as it was, unless its pins are wrong.
template <class T>
void ExtendedSolver<T>::load(const stored::Source& source) {
  this->guarded([&] {
    const kernels::cpu::SingleThreadedBlas blas;
    require_one_rank("loading factors");
    const auto [pattern, values, contents] = stored::load<T>(*runtime_, source);
    const Form asked = options_.form;
    if (asked != Form::automatic && asked != contents.form &&
        !(asked == Form::ldl && contents.form == Form::cholesky) && pattern.order() > 0) {
      throw Error(Failure::bad_input,
                  fmt::format("cannot load factors from {}: their form is not the one asked for", source.name));
    }
    forget_factors();
    this->solve_.reset();
    this->recycling_.reset();
    this->statistics_ = {};
    matrix_.emplace(devices_, team_, options_, Pattern::csr(pattern.order(), pattern.starts, pattern.cols), values);
    if (contents.pins.empty()) {
      matrix_->adopt(contents.factors);
    } else {
      auto deflation = std::make_unique<Deflation<T>>(devices_, options_, matrix_->matrix(false));
      deflation->adopt(contents);
      deflation_ = std::move(deflation);
    }
    loaded_form_ = asked == Form::automatic ? contents.form : asked;
    this->solve_.emplace(*matrix_, arrays_, options_);
    note_statistics();
  });
}

template <class T>
bool ExtendedSolver<T>::has_matrix(const Pattern& pattern, std::span<const T> values) {
  return this->guarded([&] {
    const StoredMatrix<T>& own = this->analyzed().matrix(false);
    const Import import(*runtime_, pattern, options_.index_base);
    const SparseRows& other = import.pattern();
    Array<T> given(other.entries());
    arrays_.with_values(values, [&](std::span<const T> all) { import.gather<T>(*runtime_, all, given); });
    const auto held = runtime::acquire(own.values);
    const auto differs = [&](Index i) {
      for (Offset a = own.pattern.starts[i], b = other.starts[i];; ++a, ++b) {
        while (a < own.pattern.starts[i + 1] && held[a] == T{}) ++a;
        while (b < other.starts[i + 1] && given[b] == T{}) ++b;
        const int ended = (a == own.pattern.starts[i + 1] ? 1 : 0) + (b == other.starts[i + 1] ? 1 : 0);
        if (ended > 0) return ended == 1;
        if (own.pattern.cols[a] != other.cols[b] || held[a] != given[b]) return true;
      }
    };
    return other.order() == own.order() && first_where(*runtime_, own.order(), differs) == none;
  });
}

#define SLUICE_INSTANTIATE(T) template class ExtendedSolver<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
