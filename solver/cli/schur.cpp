#include "sluice/schur.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "commands.hpp"
#include "session.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

/// A list that holds a 0 counts from 0, and any other from 1.
std::vector<std::int64_t> read_kept(const std::string& path, io::Index order, Console& console) {
  const std::vector<double> numbers = io::read_list(path);
  if (numbers.empty()) throw io::ReadError(path, "it lists no unknown");
  const int base = std::ranges::count(numbers, 0.0) > 0 ? 0 : 1;
  if (base == 0) console.note(fmt::format("{}: it lists a 0, so it counts from 0", path));
  std::vector<std::int64_t> kept;
  std::vector<bool> seen(order);
  for (const double number : numbers) {
    const double index = number - base;
    if (!(index >= 0 && index < order && index == std::floor(index))) {
      throw io::ReadError(path, fmt::format("entry {} is {}, but the unknowns are the whole numbers from {} to {}",
                                            kept.size() + 1, number, base, order - 1 + base));
    }
    kept.push_back(static_cast<std::int64_t>(index));
    if (seen[kept.back()]) throw io::ReadError(path, fmt::format("entry {} repeats unknown {}", kept.size(), number));
    seen[kept.back()] = true;
  }
  return kept;
}

template <class T>
void write_complement(Session& session, const io::Csr& matrix, const std::vector<std::int64_t>& kept, Output& output) {
  Console& console = session.console();
  auto schur = session.make_solver<T, Schur<T>>(matrix.rows);
  LapTimer clock;
  console.begin_phase("analyzing");
  schur.analyze(pattern_of(matrix), matrix.view<T>(), kept);
  const double analyzing = clock.lap();
  console.begin_phase("factoring");
  schur.factor(matrix.view<T>());
  const double factoring = clock.lap();

  console.begin_phase(writes_to_standard_output(session.arguments()) ? nullptr : "writing");
  const auto size = static_cast<io::Index>(kept.size());
  io::Dense dense{{size, size, matrix.complex, std::vector<double>(schur.matrix().size() * matrix.width())}};
  std::ranges::copy(schur.matrix(), dense.view<T>().begin());
  output.write([&](io::OutputFile& file) { io::write_matrix(file, dense); });
  console.begin_phase(nullptr);
  console.print(labelled("kept", fmt::format("{} of {} unknowns", grouped(size), grouped(matrix.rows))) +
                labelled("method", method_of(schur.statistics())) +
                labelled("time", fmt::format("analyze {}, factor {}", duration(analyzing), duration(factoring))) +
                labelled("checked", fmt::format("backward error {:.1e}", schur.accuracy().componentwise_error)));
}

}  // namespace

void run_schur(const Arguments& arguments, Ranks& ranks) {
  Output output(arguments.output);
  Session session(arguments, ranks);
  const std::string& name = arguments.matrices.front();
  io::MatrixFile file = session.load(name);
  if (file.matrix.rows != file.matrix.cols) {
    throw io::ReadError(file.size_place,
                        fmt::format("the matrix is not square: it is {} x {}", file.matrix.rows, file.matrix.cols));
  }
  const std::vector<std::int64_t> kept = read_kept(arguments.keep, file.matrix.rows, session.console());
  try {
    if (is_hollow(file.matrix)) throw Error(Failure::singular, "the interior is singular: nearly all rows are empty");
    session.console().print(labelled("matrix", fmt::format("{} ({})", name, file.format)));
    const io::Csr matrix = session.compress(std::move(file.matrix));
    matrix.complex ? write_complement<std::complex<double>>(session, matrix, kept, output)
                   : write_complement<double>(session, matrix, kept, output);
  } catch (const Error& error) {
    throw Error(error.failure(), fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace sluice::cli
