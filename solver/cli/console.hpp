#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

#include "arguments.hpp"

namespace sluice::cli {

/// Prints "sluice: KIND: message" on standard error.
void complain(std::string_view kind, std::string_view message);

/// One line of a summary: a label, and the text in a column beside it.
std::string labelled(std::string_view label, std::string_view text);

/// The line that shows a phase after `seconds`, with a bar and the time left if some `share` of it is known to be done.
std::string progress_line(std::string_view phase, double seconds, double share);

/// What the program says to people. On a terminal it keeps a line of progress below that.
class Console {
 public:
  explicit Console(const Arguments& arguments);
  ~Console();

  bool shows_progress() const { return painter_.joinable(); }
  /// Null takes the line away.
  void begin_phase(const char* phase);
  void advance(double share);

  /// Goes to standard output, unless a file is being written there.
  void print(const std::string& text);
  void note(std::string_view message);
  void warn(std::string_view message);

 private:
  using Clock = std::chrono::steady_clock;

  void paint_until_stopped();
  void erase();

  bool quiet_;
  std::FILE* stream_;
  std::mutex mutex_;  ///< Guards the terminal and all that follows.
  std::condition_variable stopping_;
  bool stopped_ = false;
  bool painted_ = false;
  const char* phase_ = "starting";
  Clock::time_point phase_start_ = Clock::now();
  double share_ = 0;
  std::thread painter_;
};

}  // namespace sluice::cli
