// What the calling thread is doing for a runtime.
#pragma once

namespace sluice::runtime::detail {

class Engine;
class Gpu;
class Interruption;
class Workers;
struct Loop;

struct Role {
  Engine* engine = nullptr;              ///< of the task, loop or Scope that it is in
  Interruption* interruption = nullptr;  ///< of the Scope that its work was started in, if that has one
  const Workers* team = nullptr;         ///< the workers that it is one of
  int worker = 0;                        ///< its number among them
  const Loop* loop = nullptr;            ///< the innermost loop that it is running a piece of
  const Gpu* gpu = nullptr;              ///< the GPU that it launches for
  double path_flops = 0;                 ///< see Job; of the task that it is running
  bool in_task = false;
  bool in_recorded_task = false;
  bool serves_gpu = false;  ///< it launches or copies for a GPU, and so must never wait for a task
};

inline thread_local Role this_role;

/// Restores the thread's role at the end of a scope.
class RoleScope {
 public:
  RoleScope() = default;
  RoleScope(const RoleScope&) = delete;
  RoleScope& operator=(const RoleScope&) = delete;
  ~RoleScope() { this_role = saved_; }

 private:
  const Role saved_ = this_role;
};

}  // namespace sluice::runtime::detail
