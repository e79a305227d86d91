#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <variant>

#include "commands.hpp"
#include "system.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

Error hollow_error(const io::Triplets& matrix) {
  std::vector<bool> filled(matrix.entries() + 1);
  for (const io::Index i : matrix.row) {
    if (i < std::ssize(filled)) filled[i] = true;
  }
  const auto empty_row = std::find(filled.begin(), filled.end(), false) - filled.begin() + 1;
  return {Failure::singular,
          fmt::format("the matrix is structurally singular: its order is {}, but its entries give it a structural rank "
                      "of at most {}; row {} is empty",
                      matrix.rows, matrix.entries(), empty_row)};
}

void match_fields(io::Values& a, io::Values& b) {
  if (a.complex) b.make_complex();
  if (b.complex) a.make_complex();
}

bool may_have_no_correct_digit(const Record& record) {
  if (record.failure || !record.accuracy) return false;
  const double error = std::max(record.accuracy->componentwise_error, std::numeric_limits<double>::epsilon());
  return record.accuracy->nearly_singular || !(record.solution_condition.value_or(0) * error < 1);
}

class SolveCommand {
 public:
  SolveCommand(const Arguments& arguments, Ranks& ranks)
      : arguments_(arguments),
        clock_(ranks.clock()),
        solution_file_(arguments.output),
        report_file_(arguments.report),
        spy_file_(arguments.spy),
        factors_file_(arguments.saved_factors),
        session_(arguments, ranks) {}

  void run() {
    for (const std::string& name : arguments_.matrices) {
      solve(name, &name == &arguments_.matrices.back());
      if (records_.back().failure) break;
    }
    report_file_.write([&](io::OutputFile& file) { file.write(to_json(records_)); });
    if (const auto& failure = records_.back().failure) {
      throw Error(failure->failure(), fmt::format("{}: {}", records_.back().name, failure->what()));
    }
  }

 private:
  void solve(const std::string& name, bool last) {
    System system;
    Record& record = system.record;
    system.last = last;
    record.name = name;
    record.operation = arguments_.operation;
    record.times.startup = clock_.lap();
    read(system);
    if (record.failure) {
      record.times.read = clock_.lap();
    } else if (system.matrix.complex) {
      solve_as<std::complex<double>>(system);
    } else {
      solve_as<double>(system);
    }
    write(system);
    record.times.write = clock_.lap();
    session_.note_resources(record);
    tell(record);
    records_.push_back(std::move(record));
  }

  void read(System& system) {
    Record& record = system.record;
    io::MatrixFile file = session_.load(record.name);
    check_shape(file);
    record.format = file.format;
    record.order = file.matrix.rows;
    record.entries = file.matrix.entries();
    if (is_hollow(file.matrix)) {
      record.failure = hollow_error(file.matrix);
      return;
    }
    system.matrix = session_.compress(std::move(file.matrix));
    record.entries = system.matrix.entries();
    if (!arguments_.right_hand_sides.empty()) {
      if (!given_b_) given_b_ = session_.read_vectors(arguments_.right_hand_sides, system.matrix);
      system.b = system.last ? std::move(given_b_) : given_b_;
      record.right_hand_side = arguments_.right_hand_sides;
    } else {
      system.b = session_.vectors_in(file, system.matrix);
      if (system.b) record.right_hand_side = file.right_hand_sides->name;
    }
    // A real matrix has complex factors if they were made for a complex b.
    const std::string& factors = arguments_.factors;
    if (std::filesystem::is_regular_file(factors) && stored_matrix_type(factors).complex) system.matrix.make_complex();
    if (system.b) match_fields(system.matrix, *system.b);
  }

  void check_shape(const io::MatrixFile& file) const {
    const io::Triplets& matrix = file.matrix;
    if (matrix.rows != matrix.cols) {
      const bool like_vectors = !records_.empty() && matrix.rows == records_.front().order;
      throw io::ReadError(file.size_place,
                          fmt::format("the matrix is not square: it is {} x {}{}", matrix.rows, matrix.cols,
                                      like_vectors ? "; a right-hand side goes after -b" : ""));
    }
    if (!records_.empty() && matrix.rows != records_.front().order) {
      throw io::ReadError(file.size_place,
                          fmt::format("its order is {}, but that of {} is {}; the matrices of one call have one order",
                                      matrix.rows, records_.front().name, records_.front().order));
    }
  }

  template <class T>
  void solve_as(System& system) {
    if (!std::holds_alternative<SystemSolver<T>>(solver_)) {
      solver_.emplace<SystemSolver<T>>(session_, clock_, system.matrix.rows);
    }
    try {
      std::get<SystemSolver<T>>(solver_).solve(system, spy_file_, factors_file_);
    } catch (const Error& error) {
      throw Error(error.failure(), fmt::format("{}: {}", system.record.name, error.what()));
    }
  }

  /// The solutions of several systems stand side by side, and are written once all are solved.
  void write(System& system) {
    session_.console().begin_phase(writes_to_standard_output(arguments_) ? nullptr : "writing");
    if (system.last || system.record.failure) session_.write_trace();
    if (system.record.failure || !solution_file_.wanted()) return;
    match_fields(solutions_, system.x);
    solutions_.rows = system.x.rows;
    solutions_.cols += system.x.cols;
    solutions_.values.insert(solutions_.values.end(), system.x.values.begin(), system.x.values.end());
    if (system.last) solution_file_.write([&](io::OutputFile& file) { io::write_matrix(file, solutions_); });
  }

  void tell(const Record& record) {
    Console& console = session_.console();
    console.begin_phase(nullptr);
    console.print(fmt::format("{}{}", records_.empty() ? "" : "\n", summary_of(record)));
    if (records_.empty() && !record.statistics.gpu_note.empty()) console.note(record.statistics.gpu_note);
    if (may_have_no_correct_digit(record)) {
      console.warn(
          fmt::format("{}: the matrix is singular to working precision: the residual is small, but the solution may "
                      "have no correct digit",
                      record.name));
    }
  }

  const Arguments& arguments_;
  LapTimer clock_;
  Output solution_file_, report_file_, spy_file_, factors_file_;
  Session session_;
  std::variant<std::monostate, SystemSolver<double>, SystemSolver<std::complex<double>>> solver_;
  std::optional<io::Dense> given_b_;
  io::Dense solutions_;
  std::vector<Record> records_;
};

}  // namespace

void run_solve(const Arguments& arguments, Ranks& ranks) { SolveCommand(arguments, ranks).run(); }

}  // namespace sluice::cli
