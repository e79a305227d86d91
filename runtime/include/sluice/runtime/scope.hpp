// What follows a computation from the thread that starts it into its tasks and loops.
#pragma once

#include <functional>
#include <memory>

namespace sluice::runtime {

class Runtime;

namespace detail {
class Engine;
class Interruption;
}  // namespace detail

/// Marks a stretch of one thread's work as a computation on `runtime`. The arrays that it allocates meanwhile (see
/// arrays.hpp) belong to that runtime, and the computation can be interrupted. Scopes nest.
class Scope {
 public:
  /// `interrupted` must outlive the scope. It is called on this thread, at checkpoints and while the thread waits,
  /// about every 50 ms. Once it has returned true or thrown, every checkpoint of the computation throws, on any thread.
  Scope(Runtime& runtime, const std::function<bool()>& interrupted);
  /// Can be interrupted only through a scope around it.
  explicit Scope(Runtime& runtime);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  detail::Engine* outer_engine_;
  detail::Interruption* outer_interruption_;
  std::shared_ptr<detail::Interruption> interruption_;
};

/// Throws `Cancelled`, or what `interrupted` threw, if the computation has been interrupted. It takes a few
/// nanoseconds. The start of a task or of a loop's piece, TaskGroup::wait and the allocation of an array are
/// checkpoints already, so only a long serial loop needs to call it.
void checkpoint();

/// Whether a checkpoint of the calling thread could ever throw.
bool is_interruptible() noexcept;

}  // namespace sluice::runtime
