// The kinds of hardware that one test can run on.
#pragma once

#include <gtest/gtest.h>

#include "emulator/kernels.hpp"
#include "sluice/runtime.hpp"
#include "support/simulated_gpus.hpp"

namespace sluice::emulator {

enum class Hardware { cpu, simulated, cuda };

inline std::string hardware_name(const testing::TestParamInfo<Hardware>& info) {
  return info.param == Hardware::cpu ? "cpu" : info.param == Hardware::simulated ? "simulated" : "cuda";
}

template <class T>
auto kernel_factory(Hardware hardware) {
  return hardware == Hardware::simulated ? make_kernels<T> : kernels::make_cuda_kernels<T>;
}

/// `config.gpus` counts only for simulated ones.
inline std::shared_ptr<runtime::Runtime> make_runtime(Hardware hardware, runtime::Config config = {}) {
  if (hardware == Hardware::simulated && !config.backend) {
    config.backend = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{config.gpus.value_or(1)});
  }
  if (hardware != Hardware::simulated) config.gpus = hardware == Hardware::cuda ? 1 : 0;
  return std::make_shared<runtime::Runtime>(config);
}

/// Skips visibly where the hardware is missing.
class HardwareTest : public testing::TestWithParam<Hardware> {
 protected:
  void SetUp() override {
    if (GetParam() == Hardware::cuda && runtime::describe().gpus.empty()) GTEST_SKIP() << "there is no GPU";
  }
};

}  // namespace sluice::emulator
