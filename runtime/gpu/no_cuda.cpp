#include "gpu/cuda_backend.hpp"

namespace sluice::runtime::detail {

bool built_with_cuda() { return false; }

std::shared_ptr<DeviceBackend> make_cuda_backend() { return nullptr; }

}  // namespace sluice::runtime::detail
