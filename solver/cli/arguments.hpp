#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sluice/io/read.hpp"
#include "sluice/runtime/config.hpp"
#include "sluice/sluice.hpp"

namespace sluice::cli {

/// In the order of `Form`.
inline constexpr std::array<std::string_view, 4> form_names = {"auto", "lu", "cholesky", "ldl"};

/// The exit statuses.
enum class Status { solved = 0, bad_input = 2, unsolved = 3, failed = 4 };

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Command { solve, generate, info, schur };

/// A command line. A path that was not given is empty.
struct Arguments {
  Command command = Command::solve;
  std::vector<std::string> matrices;  ///< Files, or the names of model problems.
  std::string right_hand_sides;
  std::string permutation;
  std::string keep;
  std::string factors;
  io::TripletHints hints;

  std::string output;
  std::string report;
  std::string trace;
  std::string spy;
  std::string saved_factors;

  Options options;
  runtime::Config runtime;
  Operation operation = Operation::plain;
  int grid_rows = 0;  ///< Of the process grid; 0 if it was not given.
  int repeats = 0;
  bool estimate = true;
  bool quiet = false;
};

/// For a run on so many ranks. Empty if the words only asked for the help or the version, which have then been printed.
std::optional<Arguments> parse_arguments(std::vector<std::string> words, int ranks);

}  // namespace sluice::cli
