#pragma once

#include <memory>
#include <optional>

#include "console.hpp"
#include "output.hpp"
#include "ranks.hpp"
#include "record.hpp"
#include "sluice/io/read.hpp"
#include "sluice/runtime/runtime.hpp"

namespace sluice::cli {

/// What the commands share: the runtime, the console, and the way from a name to a matrix.
class Session {
 public:
  Session(const Arguments& arguments, Ranks& ranks);

  /// Reads the file, or generates the model problem if there is no file of that name, and prints the reader's notes.
  io::MatrixFile load(const std::string& name);
  io::Csr compress(io::Triplets matrix);
  io::Dense read_vectors(const std::string& path, const io::Csr& matrix);
  /// The right-hand sides that came with the matrix, if any. Tells the user which, or what was passed over.
  std::optional<io::Dense> vectors_in(const io::MatrixFile& file, const io::Csr& matrix);
  /// A solver on all ranks, for matrices of this order.
  template <class T, class Made = Solver<T>>
  Made make_solver(io::Index order) {
    return pool_ ? Made(*pool_, options(order)) : Made(runtime_, options(order));
  }
  /// Fills in what the ranks have used, given the record's statistics.
  void note_resources(Record& record);
  /// Writes the trace, if one was asked for.
  void write_trace();

  const Arguments& arguments() const { return arguments_; }
  bool has_ranks() const { return pool_ != nullptr; }
  Console& console() { return console_; }
  const std::shared_ptr<runtime::Runtime>& runtime() const { return runtime_; }

 private:
  const Options& options(io::Index order);
  void introduce_ranks();
  void pass_on(const io::Remarks& remarks, const std::string& name);
  io::ParallelFor parallel_for() const;
  void start_gpus_for(std::int64_t entries);

  const Arguments& arguments_;
  Options options_;
  Output trace_;
  std::optional<MemoryFile> trace_buffer_;
  Console console_;
  std::unique_ptr<RankPool> pool_;  ///< Null without other ranks.
  std::shared_ptr<runtime::Runtime> runtime_;
};

/// Whether nearly all rows or columns are empty. Arrays as long as its order could then be far larger than its file.
bool is_hollow(const io::Triplets& matrix);

inline Pattern pattern_of(const io::Csr& matrix) { return Pattern::csr(matrix.rows, matrix.starts, matrix.col); }

}  // namespace sluice::cli
