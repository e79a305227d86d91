#include "core/as_error.hpp"

#include <new>
#include <system_error>

#include "sluice/error.hpp"
#include "sluice/kernels/gpu_kernels.hpp"
#include "sluice/runtime/error.hpp"

namespace sluice {

void rethrow_as_error() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(Failure::out_of_memory, "the host is out of memory");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    throw Error(Failure::out_of_memory, "the host has no memory for another thread, or allows no more of them");
  } catch (const runtime::OutOfMemory& error) {
    throw Error(Failure::out_of_memory, error.what());
  } catch (const runtime::Cancelled&) {
    throw Error(Failure::cancelled, "the call was cancelled");
  } catch (const runtime::UsageError& error) {
    throw Error(Failure::bad_input, error.what());
  } catch (const runtime::Error& error) {
    throw Error(Failure::device, error.what());
  } catch (const kernels::GpuError& error) {
    throw Error(Failure::device, error.what());
  }
}

}  // namespace sluice
