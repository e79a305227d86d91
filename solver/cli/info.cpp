#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "commands.hpp"
#include "host.hpp"
#include "record.hpp"
#include "session.hpp"
#include "sluice/resources.hpp"
#include "spy.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

void describe_machine(Session& session) {
  const CpuKernels kernels = cpu_kernels();
  session.console().print(
      fmt::format("{}\n{}", version_text(), runtime::to_string(runtime::describe(session.arguments().runtime))));
  if (!kernels.blas_is_generic) return;
  session.console().warn(
      fmt::format("OpenBLAS has fallen back to its generic {} kernels. Sluice's own {} kernels do the dense work here, "
                  "so only other users of OpenBLAS are slowed; for them, upgrade it or set OPENBLAS_CORETYPE",
                  kernels.blas, kernels.instruction_set));
}

template <class T>
std::string value_lines(const io::Csr& a) {
  std::int64_t longest_row = 0, zeros = 0;
  for (io::Index i = 0; i < a.rows; ++i) longest_row = std::max(longest_row, a.starts[i + 1] - a.starts[i]);
  double least = std::numeric_limits<double>::infinity(), most = 0;
  for (const T& value : a.view<T>()) {
    zeros += value == T(0);
    if (value != T(0)) least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  return labelled("entries", fmt::format("{}, up to {} in a row, {}", grouped(a.entries()), grouped(longest_row),
                                         counted(zeros, "explicit zero"))) +
         (most > 0 ? labelled("values", fmt::format("from {:.1e} to {:.1e} in magnitude", least, most)) : "");
}

template <class T>
std::string symmetry_lines(const io::Csr& a) {
  const std::span<const T> values = a.view<T>();
  std::int64_t off_diagonal = 0, mirrored = 0, equal = 0, zero_diagonal = a.rows;
  for (io::Index i = 0; i < a.rows; ++i) {
    for (std::int64_t k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      const io::Index j = a.col[k];
      if (j == i) {
        zero_diagonal -= values[k] != T(0);
        continue;
      }
      ++off_diagonal;
      const auto end = a.col.begin() + a.starts[j + 1];
      const auto image = std::lower_bound(a.col.begin() + a.starts[j], end, i);
      if (image == end || *image != i) continue;
      ++mirrored;
      equal += values[image - a.col.begin()] == values[k];
    }
  }
  const auto percent = [&](std::int64_t count) { return off_diagonal == 0 ? 100 : 100 * count / off_diagonal; };
  return labelled("symmetry", fmt::format("{}% of the pattern, {}% of the values", percent(mirrored), percent(equal))) +
         labelled("diagonal", counted(zero_diagonal, "zero"));
}

/// `held` is the memory of the program and its copy of the matrix, which the solver does not count.
std::string forecast_lines(const Statistics& statistics, std::int64_t held) {
  const Forecast& forecast = statistics.forecast;
  const double fill = static_cast<double>(forecast.factor_entries) / std::max<double>(statistics.entries, 1);
  const std::string on_gpu =
      statistics.gpus > 0 ? fmt::format(", {} on the GPU", memory(forecast.peak_device_bytes)) : "";
  return labelled("method", method_of(statistics)) +
         labelled("forecast", fmt::format("{} entries in the factors (fill {:.1f}), {}",
                                          grouped(forecast.factor_entries), fill, flops(forecast.factor_flops))) +
         labelled("", fmt::format("peak memory {} on the host{}", memory(held + forecast.peak_host_bytes), on_gpu)) +
         labelled("", fmt::format("about {} to factor on {}{}", duration(forecast.factor_seconds),
                                  counted(statistics.threads, "thread"), statistics.gpus > 0 ? " and a GPU" : ""));
}

/// A matrix that cannot be factored has been described all the same, so that is an error only if a picture is wanted.
void decline_forecast(Session& session, const Output& spy, const Error& reason) {
  if (spy.wanted()) throw Error(reason.failure(), fmt::format("there are no factors to picture: {}", reason.what()));
  session.console().print(labelled("forecast", fmt::format("none: {}", reason.what())));
}

template <class T>
void describe_entries(Session& session, const io::Csr& matrix, Output& spy) {
  session.console().print(value_lines<T>(matrix));
  if (matrix.rows != matrix.cols)
    return decline_forecast(session, spy, {Failure::bad_input, "the matrix is not square"});
  session.console().print(symmetry_lines<T>(matrix));
  session.console().begin_phase("analyzing");
  const std::int64_t held = resident_bytes();
  Solver<T> solver = session.make_solver<T>(matrix.rows);
  try {
    solver.analyze(pattern_of(matrix), matrix.view<T>());
  } catch (const Error& error) {
    if (error.failure() != Failure::singular) throw;
    return decline_forecast(session, spy, error);
  }
  session.console().print(forecast_lines(solver.statistics(), held));
  if (!solver.statistics().gpu_note.empty()) session.console().note(solver.statistics().gpu_note);
  write_spy(spy, session.arguments().matrices.front(), matrix, solver);
}

void describe_matrix(Session& session, const std::string& name, Output& spy) {
  io::MatrixFile file = session.load(name);
  Console& console = session.console();
  console.print(labelled("matrix", fmt::format("{} ({})", name, file.format)) +
                labelled("size", fmt::format("{} x {}", grouped(file.matrix.rows), grouped(file.matrix.cols))));
  if (file.right_hand_sides) console.print(labelled("with", "right-hand sides in " + file.right_hand_sides->name));
  if (is_hollow(file.matrix)) {
    console.print(labelled("entries", grouped(file.matrix.entries())));
    return decline_forecast(session, spy, {Failure::singular, "nearly all rows or columns are empty"});
  }
  const io::Csr matrix = session.compress(std::move(file.matrix));
  if (matrix.complex) {
    describe_entries<std::complex<double>>(session, matrix, spy);
  } else {
    describe_entries<double>(session, matrix, spy);
  }
}

}  // namespace

void run_info(const Arguments& arguments, Ranks& ranks) {
  Output spy(arguments.spy);
  Session session(arguments, ranks);
  if (arguments.matrices.empty()) return describe_machine(session);
  describe_matrix(session, arguments.matrices.front(), spy);
}

}  // namespace sluice::cli
