#include "console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "output.hpp"
#include "sluice/io/write.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

bool on_terminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

void complain(std::string_view kind, std::string_view message) {
  std::fputs(fmt::format("sluice: {}: {}\n", kind, printable(message)).c_str(), stderr);
}

std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("{:10}{}\n", label, printable(text));
}

std::string progress_line(std::string_view phase, double seconds, double share) {
  constexpr int width = 30;
  if (!(share > 0)) return fmt::format("{} {:.0f} s", phase, seconds);
  share = std::min(share, 1.0);
  return fmt::format("{} [{:{}}] {:3.0f}%, {:.0f} s left", phase, std::string(static_cast<int>(width * share), '#'),
                     width, std::floor(100 * share), std::ceil(seconds * (1 - share) / share));
}

Console::Console(const Arguments& arguments)
    : quiet_(arguments.quiet), stream_(writes_to_standard_output(arguments) ? stderr : stdout) {
  if (!quiet_ && on_terminal()) painter_ = std::thread([this] { paint_until_stopped(); });
}

Console::~Console() {
  if (!painter_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    erase();
  }
  stopping_.notify_one();
  painter_.join();
}

void Console::paint_until_stopped() {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  // A short run is over before the first line.
  for (auto pause = 500ms; !stopping_.wait_for(lock, pause, [this] { return stopped_; }); pause = 100ms) {
    if (phase_ == nullptr) continue;
    const std::chrono::duration<double> elapsed = Clock::now() - phase_start_;
    std::fprintf(stderr, "\r%s\033[K", progress_line(phase_, elapsed.count(), share_).c_str());
    painted_ = true;
  }
}

void Console::erase() {
  if (painted_) std::fputs("\r\033[K", stderr);
  painted_ = false;
}

void Console::begin_phase(const char* phase) {
  const std::lock_guard lock(mutex_);
  if (phase == nullptr) erase();
  phase_ = phase;
  phase_start_ = Clock::now();
  share_ = 0;
}

void Console::advance(double share) {
  const std::lock_guard lock(mutex_);
  share_ = share;
}

void Console::print(const std::string& text) {
  if (quiet_) return;
  const std::lock_guard lock(mutex_);
  erase();
  if (std::fputs(text.c_str(), stream_) < 0 || std::fflush(stream_) != 0) {
    throw io::WriteError(fmt::format("cannot write the summary: {}", std::strerror(errno)));
  }
}

void Console::note(std::string_view message) {
  if (quiet_) return;
  const std::lock_guard lock(mutex_);
  erase();
  complain("note", message);
}

void Console::warn(std::string_view message) {
  const std::lock_guard lock(mutex_);
  erase();
  complain("warning", message);
}

}  // namespace sluice::cli
