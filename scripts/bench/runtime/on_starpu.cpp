// Uses StarPU's cheapest way to submit: tasks filled in by hand, with no copied arguments.
#include <starpu.h>

#include <array>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

template <std::size_t Count>
void call_kernel(void** buffers, void* kernel) {
  std::array<double*, most_operands> arrays{};
  for (std::size_t i = 0; i != Count; ++i) arrays[i] = reinterpret_cast<double*>(STARPU_VECTOR_GET_PTR(buffers[i]));
  reinterpret_cast<Kernel>(kernel)(arrays.data());
}

class OnStarpu : public Contender {
 public:
  explicit OnStarpu(const Setup& setup) {
    starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = setup.workers;
    conf.ncuda = conf.nopencl = 0;
    conf.sched_policy_name = setup.scheduler.c_str();
    if (starpu_init(&conf) != 0) throw std::runtime_error("StarPU does not start");
    const std::array functions{call_kernel<0>, call_kernel<1>, call_kernel<2>, call_kernel<3>, call_kernel<4>};
    for (std::size_t count = 0; count <= most_operands; ++count) {
      starpu_codelet_init(&codelets_[count]);
      codelets_[count].cpu_funcs[0] = functions[count];
      codelets_[count].nbuffers = STARPU_VARIABLE_NBUFFERS;
    }
  }
  ~OnStarpu() override { starpu_shutdown(); }

  void share(std::span<double> memory, std::size_t piece) override {
    for (std::size_t at = 0; at < memory.size(); at += piece) {
      starpu_vector_data_register(&handles_.emplace_back(), STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(&memory[at]),
                                  piece, sizeof(double));
    }
  }
  void forget() override {
    for (starpu_data_handle_t handle : handles_) starpu_data_unregister(handle);
    handles_.clear();
  }

  void submit(Kernel kernel, std::initializer_list<Operand> operands, int priority) override {
    constexpr std::array modes{STARPU_R, STARPU_W, STARPU_RW};
    starpu_task* task = starpu_task_create();
    task->cl = &codelets_[operands.size()];
    task->cl_arg = reinterpret_cast<void*>(kernel);
    task->priority = priority;
    for (const Operand& operand : operands) {
      task->handles[task->nbuffers] = handles_[operand.handle];
      task->modes[task->nbuffers++] = modes[static_cast<std::size_t>(operand.use)];
    }
    if (starpu_task_submit(task) != 0) throw std::runtime_error("StarPU refuses a task");
  }
  void wait() override { starpu_task_wait_for_all(); }

 private:
  std::array<starpu_codelet, most_operands + 1> codelets_{};
  std::vector<starpu_data_handle_t> handles_;
};

}  // namespace

/// StarPU's submitting thread is not a worker, so it may do better with a core to itself.
std::vector<Setup> setups(int cores) {
  std::vector<Setup> all;
  for (const char* scheduler : {"lws", "eager"}) {
    all.push_back({scheduler, cores});
    if (cores > 1) all.push_back({scheduler, cores - 1});
  }
  return all;
}

std::unique_ptr<Contender> start(const Setup& setup) { return std::make_unique<OnStarpu>(setup); }

}  // namespace bench
