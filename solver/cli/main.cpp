#include <cstdlib>

#include "commands.hpp"
#include "console.hpp"
#include "host.hpp"
#include "output.hpp"
#include "record.hpp"
#include "sluice/io/read.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/runtime/error.hpp"
#include "start.hpp"

namespace sluice::cli {
namespace {

void run_generate(const Arguments& arguments) {
  const std::string& name = arguments.matrices.front();
  Output(arguments.output.empty() ? "-" : arguments.output).write([&](io::OutputFile& file) {
    io::write_matrix(file, matrices::generate(name), "model problem " + name);
  });
}

void run(std::vector<std::string> words, Ranks& ranks) {
  ranks.require_one_command();
  const std::optional<Arguments> arguments = parse_arguments(std::move(words), ranks.size());
  if (!arguments) return;
  check_paths(*arguments);
  switch (arguments->command) {
    case Command::solve: return run_solve(*arguments, ranks);
    case Command::generate: return run_generate(*arguments);
    case Command::schur: return run_schur(*arguments, ranks);
    case Command::info: return run_info(*arguments, ranks);
  }
}

template <class... Kinds>
bool is_one_of(const std::exception& error) {
  return (... || dynamic_cast<const Kinds*>(&error));
}

Status status_of(const std::exception& error) {
  if (const auto* const own = dynamic_cast<const Error*>(&error)) {
    if (leaves_unsolved(own->failure())) return Status::unsolved;
    if (own->failure() == Failure::bad_input) return Status::bad_input;
  }
  const bool bad_input = is_one_of<UsageError, io::ReadError, runtime::UsageError, std::invalid_argument>(error);
  return bad_input ? Status::bad_input : Status::failed;
}

Status report(const std::exception& error) {
  complain("error", is_one_of<std::bad_alloc, std::length_error>(error) ? "out of memory" : error.what());
  return status_of(error);
}

Status lead(std::vector<std::string> words, Ranks& ranks) {
  Status status = Status::solved;
  try {
    run(std::move(words), ranks);
  } catch (const std::exception& error) {
    status = report(error);
  }
  ranks.end(status);
  return status;
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  using namespace sluice::cli;
  finish_loading();
  handle_signals();
  // We use a handful of cuBLAS's kernels, and to load them all takes the driver three seconds.
  setenv("CUDA_MODULE_LOADING", "LAZY", 1);
  std::optional<Ranks> ranks;
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    ranks.emplace(words);
    return static_cast<int>(ranks->leads() ? lead(words, *ranks) : ranks->follow());
  } catch (const std::exception& error) {
    // The ranks are out of step. Finalizing MPI would wait for the others; without, the launcher ends them.
    const Status status = report(error);
    if (!ranks) abort_unjoined_job(status);
    std::_Exit(static_cast<int>(status));
  }
}
