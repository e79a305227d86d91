// The state behind an interruptible Scope, which the groups and loops that are started inside it share.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

namespace sluice::runtime::detail {

/// How often a waiting or working thread calls back to the application.
constexpr std::chrono::milliseconds poll_interval(50);

class Interruption : public std::enable_shared_from_this<Interruption> {
 public:
  explicit Interruption(const std::function<bool()>& interrupted);

  /// Null unless the computation has been interrupted. On the scope's own thread it asks the application first, if
  /// that is due.
  std::exception_ptr poll() noexcept;
  /// For the end of the scope. A group that outlives it is interrupted no more.
  void end() noexcept { state_ = State::ended; }

 private:
  enum class State { running, interrupted, ended };

  void ask() noexcept;

  const std::function<bool()>& interrupted_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::nanoseconds next_question_;
  std::exception_ptr reason_;  ///< written before the state becomes `interrupted`
  std::atomic<State> state_{State::running};
};

}  // namespace sluice::runtime::detail
