// The CUDA driver as a DeviceBackend. The build chooses cuda_backend.cpp or no_cuda.cpp.
#pragma once

#include <memory>
#include <sluice/runtime/device.hpp>

namespace sluice::runtime::detail {

bool built_with_cuda();

/// Null if the build has no CUDA or the machine shows no NVIDIA device. Does not touch the driver.
std::shared_ptr<DeviceBackend> make_cuda_backend();

}  // namespace sluice::runtime::detail
