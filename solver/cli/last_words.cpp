#include "last_words.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace sluice::cli {

LastWords::LastWords(const std::string& line) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  lifeline_ = ends[1];
  child_ = fork();
  if (child_ == 0) {
    close(lifeline_);
    char nothing = 0;
    _exit(::read(ends[0], &nothing, 1) == 0 && ::write(STDERR_FILENO, line.data(), line.size()) > 0 ? 0 : 1);
  }
  close(ends[0]);
}

LastWords::~LastWords() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
  if (lifeline_ >= 0) close(lifeline_);
}

}  // namespace sluice::cli
