// A fixture whose tests run on the simulated GPU at several worker counts, and on a real GPU if there is one.
#pragma once

#include <optional>

#include "runtime/kernels.hpp"
#include "runtime/on_workers.hpp"
#include "support/simulated_gpus.hpp"

namespace sluice::runtime {

using support::SimulatedGpus;

class SimulatedKernels : public TestKernels {
 public:
  explicit SimulatedKernels(SimulatedGpus& gpus) : gpus_(gpus) {}
  void mix(void* stream, const Mix& mix) override { support::simulated_stream(stream).enqueue(mix); }
  void hold() override { gpus_.pause(); }
  void let_go() override { gpus_.resume(); }

 private:
  SimulatedGpus& gpus_;
};

struct Machine {
  bool is_real = false;
  int workers = 1;
};

inline void PrintTo(const Machine& machine, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << (machine.is_real ? "cuda_" : "simulated_") << machine.workers;
}

using Words = std::vector<Word>;

/// What mixing gives, without a runtime. An empty input counts as zeros.
inline Words mixed(std::size_t size, Word salt, const Words& a = {}, const Words& b = {}) {
  Words out(size);
  Mix{out.data(), a.empty() ? nullptr : a.data(), b.empty() ? nullptr : b.data(), size, salt}();
  return out;
}

inline Words value_of(const Data<Word>& data) {
  const Acquired<Word> held = acquire(data);
  return {held.begin(), held.end()};
}

class OnGpu : public testing::TestWithParam<Machine> {
 protected:
  static constexpr Place gpu = Place::gpu();
  static constexpr Place cpu = Place::cpu();

  void SetUp() override {
    if (GetParam().is_real && describe().gpus.empty()) GTEST_SKIP() << "there is no CUDA GPU";
    start({});
  }
  void TearDown() override {
    if (kernels_) kernels_->let_go();
  }

  /// Replaces the runtime. A real machine may have fewer GPUs than `config` asks for.
  void start(Config config) {
    group_.reset();
    rt_.reset();
    config.workers = GetParam().workers;
    config.gpus = config.gpus.value_or(1);
    if (!GetParam().is_real) {
      config.backend = simulated_ = std::make_shared<SimulatedGpus>(SimulatedGpus::Options{.count = *config.gpus});
    }
    ASSERT_GT(rt_.emplace(config).gpus(), 0);
    group_.emplace(*rt_);
    kernels_ = simulated_ ? std::make_unique<SimulatedKernels>(*simulated_) : make_cuda_kernels();
  }

  /// out = mix(a, b), with a body for either side.
  Task mix(Place place, const Data<Word>& out, Word salt, const Data<Word>& a = {}, const Data<Word>& b = {}) {
    const auto bound = [=](TaskContext& c) { return Mix{c[out], c[a], c[b], out.size(), salt}; };
    return {.name = "mix",
            .data = {write(out), read(a), read(b)},
            .cost = {.bytes = static_cast<double>(out.bytes())},
            .place = place,
            .cpu = [bound](TaskContext& c) { bound(c)(); },
            .cuda = [this, bound](TaskContext& c) { kernels_->mix(c.stream(), bound(c)); }};
  }

  Data<Word> create(std::size_t size) { return rt_->create<Word>(size); }
  void submit(Task task) { group_->submit(std::move(task)); }
  void run(Task task) {
    submit(std::move(task));
    group_->wait();
  }
  Counters counters() const { return rt_->counters(); }

  std::shared_ptr<SimulatedGpus> simulated_;  ///< null on a real GPU
  std::unique_ptr<TestKernels> kernels_;
  std::optional<Runtime> rt_;
  std::optional<TaskGroup> group_;
};

#define SLUICE_ON_EACH_GPU(Suite)                                                                                   \
  INSTANTIATE_TEST_SUITE_P(                                                                                         \
      Gpus, Suite,                                                                                                  \
      testing::Values(Machine{false, 1}, Machine{false, 2}, Machine{false, 8}, Machine{true, 1}, Machine{true, 8}), \
      testing::PrintToStringParamName())

}  // namespace sluice::runtime
