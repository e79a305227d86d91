#pragma once

#include "lap_timer.hpp"
#include "record.hpp"
#include "session.hpp"

namespace sluice::cli {

/// One system on its way to a solution. The matrix and the vectors are all real or all complex.
struct System {
  io::Csr matrix;
  std::optional<io::Dense> b;  ///< If there is none, one is made from a known solution.
  io::Dense x;
  bool last = true;  ///< Whether no other matrix follows.
  Record record;
};

/// Takes systems through the phases of the solver and times them. It keeps the analysis while later patterns fit in it.
template <class T>
class SystemSolver {
 public:
  SystemSolver(Session& session, LapTimer& clock, io::Index order);

  /// Fills in the solution and the record. A singular or inaccurate system is recorded, and other failures thrown.
  void solve(System& system, Output& spy, Output& saved_factors);

 private:
  /// Runs `work` as a phase, which ends the clock's lap also if it throws.
  template <class Work>
  void phase(const char* name, std::optional<double>& seconds, Work work);

  /// Whether the solver can take over the matrix, so that rank 0 keeps no more of it than the others.
  bool gives_away(const System& system) const;
  void analyze(System& system, Output& spy);
  /// Whether the analyzed pattern has all of the matrix's entries.
  bool has_analysis_for(const io::Csr& matrix) const;
  void factor(System& system);
  void load(System& system);
  void note_rank(Record& record);
  void solve_once(System& system);
  void repeat(System& system);
  void estimate(System& system);
  void estimate_errors(Record& record, std::span<const T> b, std::span<const T> x);
  void describe_form(Record& record);

  Session& session_;
  LapTimer& clock_;
  std::int64_t held_bytes_;  ///< By the program and its copy of the matrix, before the solver takes any.
  Solver<T> solver_;
  std::vector<std::int64_t> analyzed_starts_;  ///< The analyzed pattern, while other matrices follow.
  std::vector<io::Index> analyzed_cols_;
  bool has_whole_pattern_ = true;  ///< Whether the last matrix had all of it.
};

}  // namespace sluice::cli
