// What the workloads need of a task runtime.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace bench {

/// Gets the task's arrays in the order in which they were named.
using Kernel = void (*)(double* const* arrays);

struct Operand {
  enum class Use { read, write, read_write };
  std::size_t handle;
  Use use;
};
constexpr std::size_t most_operands = 4;

class Contender {
 public:
  virtual ~Contender() = default;
  /// Registers consecutive pieces of `memory`, as handles 0, 1, ..., until forget().
  virtual void share(std::span<double> memory, std::size_t piece) = 0;
  virtual void forget() = 0;
  virtual void submit(Kernel kernel, std::initializer_list<Operand> operands, int priority) = 0;
  virtual void wait() = 0;
};

struct Setup {
  std::string scheduler;
  int workers;
};

/// The setups that are worth trying on this many cores.
std::vector<Setup> setups(int cores);
std::unique_ptr<Contender> start(const Setup& setup);

}  // namespace bench
