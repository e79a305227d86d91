// The loader must refuse its input, or give factors that are safe to use. The checksums are mended first, because they
// would stop nearly every mutation.
#include <zlib.h>

#include <cstring>

#include "sluice/error.hpp"
#include "stored/format.hpp"
#include "supernodes/selected_inverse.hpp"
#include "supernodes/substitution.hpp"
#include "supernodes/triangles.hpp"

namespace sluice {
namespace {

void mend_checksums(std::vector<std::byte>& bytes) {
  constexpr std::size_t head = 16, tail = 4;
  for (std::size_t at = head, length = 0; at + head + tail <= bytes.size(); at += head + length + tail) {
    std::memcpy(&length, &bytes[at + 8], sizeof length);
    if (length > bytes.size() - at - head - tail) return;
    const auto checksum = static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<Bytef*>(&bytes[at]), head + length));
    std::memcpy(&bytes[at + head + length], &checksum, tail);
  }
}

template <class T>
void load_and_use(runtime::Runtime& rt, std::span<const std::byte> bytes) try {
  const auto [pattern, values, factored] = stored::load<T>(rt, stored::memory_source(bytes));
  if (pattern.order() == 0) return;
  Supernodes<T>& factors = *factored.factors;
  factors.couple(rt, {pattern, values});
  std::vector<T> x(2 * pattern.order(), T{1}), entries(values.size());
  const View<T> vectors = kernels::packed(x.data(), pattern.order(), 2);
  for (const bool transposed : {false, true}) solve_with<T>(factors, vectors, vectors, transposed);
  lu_triangles(rt, factors);
  select_inverse<T>(rt, factors, pattern, entries);
} catch (const Error& error) {
  if (error.failure() != Failure::bad_input) throw;
}

}  // namespace
}  // namespace sluice

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  static sluice::runtime::Runtime rt({.workers = 1, .gpus = 0});
  std::vector<std::byte> bytes(data, data + size);
  sluice::mend_checksums(bytes);
#define SLUICE_TRY(T) sluice::load_and_use<T>(rt, bytes);
  SLUICE_FOR_EACH_SCALAR(SLUICE_TRY)
  return 0;
}
