#pragma once

#include <sys/types.h>

#include <string>

namespace sluice::cli {

/// If the process ends while this lives, the line is written to standard error. That holds also for `_exit` and
/// `abort` inside a library, because a child process writes it. Make it before there are other threads.
class LastWords {
 public:
  explicit LastWords(const std::string& line);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  pid_t child_ = -1;
  int lifeline_ = -1;  ///< The end of a pipe. The child waits for it to be closed.
};

}  // namespace sluice::cli
