// Only the thread that calls fork() lives on in the child, so each runtime there has to be told that its own are gone.
#pragma once

#include <mutex>

namespace sluice::runtime::detail {

class Engine;

/// No fork happens while the result lives. It is for calls into a library that takes a process-wide lock, which a child
/// would otherwise find held for ever.
std::unique_lock<std::mutex> hold_off_forks();

/// While it lives, the child of a fork calls `forget_threads` on its copy of the engine. The parent is not disturbed.
class ForkWatch {
 public:
  explicit ForkWatch(Engine& engine);
  ForkWatch(const ForkWatch&) = delete;
  ForkWatch& operator=(const ForkWatch&) = delete;
  ~ForkWatch();

 private:
  static void tell_all() noexcept;
  static const int registered;

  Engine& engine_;
  ForkWatch* older_ = nullptr;
};

}  // namespace sluice::runtime::detail
