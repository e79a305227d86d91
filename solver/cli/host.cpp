#include "host.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <fstream>

#include "sluice/resources.hpp"

namespace sluice::cli {
namespace {

std::int64_t status_bytes(const char* key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return 1024 * std::atoll(line.c_str() + line.find(':') + 1);
  }
  return 0;
}

}  // namespace

std::string version_text() {
  return fmt::format("sluice {}\nback ends: CPU yes (OpenBLAS, {} kernels), CUDA {}, MPI {}", SLUICE_VERSION,
                     cpu_kernels().blas, SLUICE_HAS_CUDA ? "yes" : "no", SLUICE_HAS_MPI ? "yes" : "no");
}

std::string host_name() {
  utsname names = {};
  uname(&names);
  return names.nodename;
}

std::int64_t peak_resident_bytes() {
  // getrusage is the second choice: its peak starts from that of the parent process.
  if (const std::int64_t bytes = status_bytes("VmHWM:")) return bytes;
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return 1024 * usage.ru_maxrss;
}

std::int64_t resident_bytes() { return status_bytes("VmRSS:"); }

bool exists(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0;
}

std::int64_t file_size(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace sluice::cli
