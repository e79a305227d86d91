#include "output.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <filesystem>

namespace sluice::cli {
namespace {

// A signal handler can reach only globals.
std::array<char, PATH_MAX> unfinished_path;
std::atomic<bool> signals_deferred = false;  // While a file may exist that `unfinished_path` does not name yet.
std::atomic<int> deferred_signal = 0;

void stop_on_signal(int number) {
  deferred_signal = number;
  if (signals_deferred) return;
  unlink(unfinished_path.data());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

std::unique_ptr<io::OutputFile> open_removable(const std::string& path) {
  struct Deferral {
    explicit Deferral(bool needed) { signals_deferred = needed; }
    ~Deferral() {
      signals_deferred = false;
      if (deferred_signal != 0) stop_on_signal(deferred_signal);
    }
  };
  std::error_code ignored;
  const Deferral deferral(!std::filesystem::is_fifo(path, ignored));  // Opening a pipe waits for its reader.
  auto file = std::make_unique<io::OutputFile>(path);
  unfinished_path[file->temporary_path().copy(unfinished_path.data(), PATH_MAX - 1)] = '\0';
  return file;
}

/// Equal for two names of one file, whether or not it exists yet. Empty for a device that can take several outputs.
std::string identity(const std::string& path, int standard_stream) {
  struct stat status = {};
  if ((path == "-" ? fstat(standard_stream, &status) : stat(path.c_str(), &status)) == 0) {
    return S_ISCHR(status.st_mode) || S_ISSOCK(status.st_mode) ? ""
                                                               : fmt::format("{}:{}", status.st_dev, status.st_ino);
  }
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

std::vector<std::string> given(std::vector<std::string> paths) {
  std::erase(paths, "");
  return paths;
}

std::vector<std::string> outputs_of(const Arguments& arguments) {
  return given({arguments.output, arguments.report, arguments.trace, arguments.spy, arguments.saved_factors});
}

}  // namespace

void handle_signals() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is then a failed write.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(number, stop_on_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void check_paths(const Arguments& arguments) {
  std::vector<std::string> inputs =
      given({arguments.right_hand_sides, arguments.permutation, arguments.keep, arguments.factors});
  inputs.insert(inputs.end(), arguments.matrices.begin(), arguments.matrices.end());
  if (std::count(inputs.begin(), inputs.end(), "-") > 1) throw UsageError("only one input can be standard input");

  std::vector<std::string> taken;
  for (const std::string& output : outputs_of(arguments)) {
    const std::string file = identity(output, STDOUT_FILENO);
    if (file.empty()) continue;
    for (const std::string& input : inputs) {
      if (identity(input, STDIN_FILENO) != file) continue;
      throw UsageError(fmt::format("the output {} would overwrite the input {}; choose another name", output, input));
    }
    if (std::count(taken.begin(), taken.end(), file) > 0) throw UsageError(fmt::format("two outputs go to {}", output));
    taken.push_back(file);
  }
}

bool writes_to_standard_output(const Arguments& arguments) {
  const std::vector<std::string> outputs = outputs_of(arguments);
  const std::string standard = identity("-", STDOUT_FILENO);
  return std::any_of(outputs.begin(), outputs.end(), [&](const std::string& path) {
    return path == "-" || (!standard.empty() && identity(path, STDOUT_FILENO) == standard);
  });
}

Output::Output(std::string path) : path_(std::move(path)) {
  if (wanted()) stream_ = open_removable(path_);
  if (stream_ && !stream_->temporary_path().empty()) stream_.reset();
}

void Output::write(const std::function<void(io::OutputFile&)>& fill) {
  if (!wanted()) return;
  const auto file = stream_ ? std::move(stream_) : open_removable(path_);
  fill(*file);
  file->commit();
}

MemoryFile::MemoryFile() : descriptor_(memfd_create("sluice", MFD_CLOEXEC)) {
  if (descriptor_ < 0) throw io::WriteError("cannot make a file in memory for the trace");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

void MemoryFile::copy_to(io::OutputFile& file) const {
  std::array<char, 1 << 16> buffer;
  for (ssize_t size = 0; (size = ::read(descriptor_, buffer.data(), buffer.size())) > 0;) {
    file.write({buffer.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace sluice::cli
