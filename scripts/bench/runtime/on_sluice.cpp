#include <array>
#include <sluice/runtime.hpp>

#include "contender.hpp"

namespace bench {
namespace {

namespace rt = sluice::runtime;

class OnSluice : public Contender {
 public:
  explicit OnSluice(const Setup& setup)
      : runtime_({.workers = setup.workers, .gpus = 0, .scheduler = rt::parse_scheduler(setup.scheduler)}) {}

  void share(std::span<double> memory, std::size_t piece) override {
    for (std::size_t at = 0; at < memory.size(); at += piece)
      handles_.push_back(runtime_.borrow(memory.subspan(at, piece)));
  }
  void forget() override { handles_.clear(); }

  void submit(Kernel kernel, std::initializer_list<Operand> operands, int priority) override {
    constexpr std::array modes{rt::Mode::read, rt::Mode::write, rt::Mode::read_write};
    rt::Task task{.priority = priority};
    std::array<const rt::Data<double>*, most_operands> named{};
    task.data.reserve(operands.size());
    for (const Operand& operand : operands) {
      named[task.data.size()] = &handles_[operand.handle];
      task.data.push_back({handles_[operand.handle], modes[static_cast<std::size_t>(operand.use)]});
    }
    task.cpu = [kernel, named](rt::TaskContext& context) {
      std::array<double*, most_operands> arrays{};
      for (std::size_t i = 0; i < most_operands && named[i] != nullptr; ++i) arrays[i] = context[*named[i]];
      kernel(arrays.data());
    };
    group_.submit(std::move(task));
  }
  void wait() override { group_.wait(); }

 private:
  rt::Runtime runtime_;
  rt::TaskGroup group_{runtime_};
  std::vector<rt::Data<double>> handles_;
};

}  // namespace

std::vector<Setup> setups(int cores) { return {{"ws", cores}, {"eager", cores}, {"dmda", cores}}; }

std::unique_ptr<Contender> start(const Setup& setup) { return std::make_unique<OnSluice>(setup); }

}  // namespace bench
