#include "system.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "host.hpp"
#include "sluice/runtime/parallel.hpp"
#include "spy.hpp"

namespace sluice::cli {
namespace {

/// Entry j of the solution from which a right-hand side is made, when none is given.
double known_solution(io::Index j) { return 1.5 + std::sin(j); }

double conjugate(double x) { return x; }
std::complex<double> conjugate(std::complex<double> z) { return std::conj(z); }

template <class T>
io::Dense times_known_solution(const io::Csr& a, Operation operation) {
  io::Dense product{{a.rows, 1, a.complex, std::vector<double>(std::int64_t{a.rows} * a.width())}};
  std::vector<double> x(a.rows);
  for (io::Index j = 0; j < a.rows; ++j) x[j] = known_solution(j);
  const std::span<const T> values = a.view<T>();
  const std::span<T> b = product.view<T>();
  for (io::Index i = 0; i < a.rows; ++i) {
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      if (operation == Operation::plain) {
        b[i] += values[k] * x[a.col[k]];
      } else {
        b[a.col[k]] += (operation == Operation::adjoint ? conjugate(values[k]) : values[k]) * x[i];
      }
    }
  }
  return product;
}

template <class T>
double distance_from_known_solution(std::span<const T> x) {
  double error = 0, size = std::numeric_limits<double>::min();
  for (io::Index j = 0; j < std::ssize(x); ++j) {
    const double exact = known_solution(j);
    error = std::max(error, std::abs(x[j] - exact));
    size = std::max(size, exact);
  }
  return error / size;
}

/// Takes the values from one version to another. Version 0 is the original; each other one differs from it in the
/// lower half of every mantissa. Flipping bits is undone exactly, so no copy of the original is needed.
void perturb(runtime::Runtime& runtime, std::span<double> values, std::uint64_t from, std::uint64_t to) {
  runtime::parallel_chunks(runtime, std::ssize(values), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end; ++k) {
      const std::uint64_t noise = (k + 1) * 0x9E3779B97F4A7C15;
      const std::uint64_t flips = (noise * from ^ noise * to) >> 38;
      if (std::isnormal(values[k])) values[k] = std::bit_cast<double>(std::bit_cast<std::uint64_t>(values[k]) ^ flips);
    }
  });
}

/// The same for a symmetric or singular matrix, which noise would spoil: its odd versions are negated.
void negate(runtime::Runtime& runtime, std::span<double> values, std::uint64_t from, std::uint64_t to) {
  runtime::parallel_chunks(runtime, std::ssize(values), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end && from % 2 != to % 2; ++k) values[k] = -values[k];
  });
}

void keep_least(std::optional<double>& least, double seconds) { least = std::min(least.value_or(seconds), seconds); }

}  // namespace

template <class T>
SystemSolver<T>::SystemSolver(Session& session, LapTimer& clock, io::Index order)
    : session_(session), clock_(clock), held_bytes_(resident_bytes()), solver_(session.make_solver<T>(order)) {}

template <class T>
template <class Work>
void SystemSolver<T>::phase(const char* name, std::optional<double>& seconds, Work work) {
  session_.console().begin_phase(name);
  try {
    work();
  } catch (...) {
    seconds = clock_.lap();
    throw;
  }
  seconds = clock_.lap();
}

template <class T>
void SystemSolver<T>::solve(System& system, Output& spy, Output& saved_factors) {
  Record& record = system.record;
  Times& times = record.times;
  const bool loads = !session_.arguments().factors.empty();
  if (!system.b) system.b = times_known_solution<T>(system.matrix, record.operation);
  record.columns = system.b->cols;
  record.analysis_reused = has_analysis_for(system.matrix);
  times.read = clock_.lap();
  try {
    if (!record.analysis_reused && !loads) phase("analyzing", times.analyze, [&] { analyze(system, spy); });
    phase(loads ? "loading" : "factoring", times.factor, [&] { loads ? load(system) : factor(system); });
    phase("solving", times.first_solve, [&] { solve_once(system); });
    times.solve = times.first_solve;
    if (session_.arguments().repeats > 0) phase("repeating", times.repeats, [&] { repeat(system); });
    phase("estimating", times.estimate, [&] { estimate(system); });
    session_.console().begin_phase(writes_to_standard_output(session_.arguments()) ? nullptr : "writing");
    saved_factors.write([&](io::OutputFile& file) {
      solver_.save([&](std::span<const std::byte> bytes) {
        file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      });
    });
  } catch (const Error& error) {
    if (!leaves_unsolved(error.failure())) throw;
    record.failure = error;
    record.accuracy = error.failure() == Failure::inaccurate ? std::optional(solver_.accuracy()) : std::nullopt;
    phase("estimating", times.estimate, [&] { describe_form(record); });
  }
  record.statistics = solver_.statistics();
  record.statistics.forecast.peak_host_bytes += held_bytes_;
}

template <class T>
bool SystemSolver<T>::gives_away(const System& system) const {
  const Arguments& arguments = session_.arguments();
  return session_.has_ranks() && system.last && !system.record.analysis_reused && arguments.repeats == 0 &&
         arguments.spy.empty() && arguments.options.singular == Singular::error;
}

template <class T>
void SystemSolver<T>::analyze(System& system, Output& spy) {
  io::Csr& matrix = system.matrix;
  if (!analyzed_starts_.empty()) {
    session_.console().note(fmt::format("{}: its pattern is new, so it is analyzed afresh", system.record.name));
  }
  solver_.analyze(pattern_of(matrix), matrix.view<T>(), [&] {
    if (gives_away(system)) matrix = {{matrix.rows, matrix.cols, matrix.complex, {}}, {}, {}};
  });
  write_spy(spy, system.record.name, matrix, solver_);
  analyzed_starts_ = std::move(matrix.starts);
  analyzed_cols_ = std::move(matrix.col);
  if (!system.last) return;
  analyzed_starts_ = std::vector<std::int64_t>();
  analyzed_cols_ = std::vector<io::Index>();
}

template <class T>
bool SystemSolver<T>::has_analysis_for(const io::Csr& matrix) const {
  if (analyzed_starts_.size() != matrix.starts.size()) return false;
  for (io::Index i = 0; i < matrix.rows; ++i) {
    if (!std::includes(analyzed_cols_.begin() + analyzed_starts_[i], analyzed_cols_.begin() + analyzed_starts_[i + 1],
                       matrix.col.begin() + matrix.starts[i], matrix.col.begin() + matrix.starts[i + 1]))
      return false;
  }
  return true;
}

template <class T>
void SystemSolver<T>::factor(System& system) {
  const std::span<const T> values = system.matrix.view<T>();
  if (gives_away(system)) {
    solver_.factor();
  } else if (!system.record.analysis_reused) {
    solver_.factor(values);
  } else if (has_whole_pattern_ && system.matrix.col.size() == analyzed_cols_.size()) {
    solver_.refactor(values);
  } else {
    solver_.refactor(pattern_of(system.matrix), values);
  }
  has_whole_pattern_ = !system.record.analysis_reused || system.matrix.col.size() == analyzed_cols_.size();
  note_rank(system.record);
}

template <class T>
void SystemSolver<T>::load(System& system) {
  const std::string& path = session_.arguments().factors;
  solver_.load(path);
  if (!solver_.has_matrix(pattern_of(system.matrix), system.matrix.view<T>()))
    throw Error(Failure::bad_input, fmt::format("{} holds the factors of another matrix", path));
  note_rank(system.record);
}

template <class T>
void SystemSolver<T>::note_rank(Record& record) {
  try {
    record.rank = solver_.rank();
  } catch (const Error& error) {
    if (error.failure() != Failure::bad_input) throw;  // it has not been looked for
  }
}

template <class T>
void SystemSolver<T>::solve_once(System& system) {
  if (system.x.values.empty()) system.x = *system.b;
  system.record.accuracy = solver_.solve(system.b->view<T>(), system.x.view<T>(), system.record.operation);
}

template <class T>
void SystemSolver<T>::repeat(System& system) {
  const int repeats = session_.arguments().repeats;
  const bool is_singular = system.record.rank.value_or(system.record.order) < system.record.order;
  const auto change = solver_.statistics().symmetric || is_singular ? negate : perturb;
  for (int done = 0; done < repeats; ++done) {
    change(*session_.runtime(), system.matrix.values, done, (done + 1) % repeats);
    session_.console().begin_phase("refactoring");
    LapTimer watch;
    if (done == 0 && !session_.arguments().factors.empty()) {  // the stored pattern may differ in its zeros
      solver_.refactor(pattern_of(system.matrix), system.matrix.view<T>());
    } else {
      solver_.refactor(system.matrix.view<T>());
    }
    keep_least(system.record.times.refactor, watch.lap());
    solve_once(system);
    keep_least(system.record.times.solve, watch.lap());
  }
}

template <class T>
void SystemSolver<T>::estimate(System& system) {
  Record& record = system.record;
  const std::span<const T> b = system.b->view<T>(), x = system.x.view<T>();
  const bool is_regular = record.rank.value_or(record.order) == record.order;
  if (is_regular && record.right_hand_side.empty()) record.forward_error = distance_from_known_solution<T>(x);
  if (is_regular && session_.arguments().estimate) estimate_errors(record, b, x);
  describe_form(record);
}

/// Where the inertia may take a factorization of its own, it is found only for a report or a form that was named.
template <class T>
void SystemSolver<T>::describe_form(Record& record) {
  const Arguments& arguments = session_.arguments();
  const bool named = arguments.options.form == Form::cholesky || arguments.options.form == Form::ldl;
  const bool cheap = solver_.statistics().symmetric && !record.failure;
  const bool reported = arguments.options.form == Form::automatic && !arguments.report.empty();
  try {
    if (record.accuracy) record.form = solver_.form();
    if (named || (arguments.estimate && (cheap || reported))) record.inertia = solver_.inertia();
  } catch (const Error& error) {
    if (error.failure() == Failure::bad_input) return;  // the matrix has no inertia
    if (error.failure() != Failure::out_of_memory) throw;
    session_.console().warn(fmt::format("{}: the inertia is left out, because {}", record.name, error.what()));
  }
}

template <class T>
void SystemSolver<T>::estimate_errors(Record& record, std::span<const T> b, std::span<const T> x) {
  try {
    const Determinant<T> determinant = solver_.determinant();
    record.determinant = {determinant.phase, determinant.log_magnitude};
    record.condition = solver_.condition_estimate();
    record.solution_condition = solver_.solution_condition(b, x, record.operation);
    if (record.columns == 1 && record.operation == Operation::plain) {
      record.forward_error_bound = solver_.forward_error_bound(b, x);
    }
  } catch (const Error& error) {
    // They may need better factors than the solution did, which has passed and stands.
    if (error.failure() != Failure::out_of_memory) throw;
    session_.console().warn(fmt::format("{}: the estimates are left out, because {}", record.name, error.what()));
  }
}

template class SystemSolver<double>;
template class SystemSolver<std::complex<double>>;

}  // namespace sluice::cli
