// The files that a run writes: checked before the work, and whole or absent however the run ends.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "arguments.hpp"
#include "sluice/io/write.hpp"

namespace sluice::cli {

/// Makes Ctrl-C and its like remove the file that is being written, before they end the process.
void handle_signals();

/// Throws `UsageError` if an output is also an input or another output, or if two inputs are standard input.
void check_paths(const Arguments& arguments);

bool writes_to_standard_output(const Arguments& arguments);

class Output {
 public:
  /// Throws if the path cannot be written. An empty path stands for an output that is not wanted.
  explicit Output(std::string path);

  bool wanted() const { return !path_.empty(); }
  /// Does nothing unless it is wanted.
  void write(const std::function<void(io::OutputFile&)>& fill);

 private:
  std::string path_;
  std::unique_ptr<io::OutputFile> stream_;  ///< A pipe or a device stays open from the check on.
};

/// A file in memory, for the runtime to write its trace to. The trace then leaves as safely as the other outputs.
class MemoryFile {
 public:
  MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  std::string path() const;
  void copy_to(io::OutputFile& file) const;

 private:
  int descriptor_;
};

}  // namespace sluice::cli
