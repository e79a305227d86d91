// Records what a GPU does. Name this library in CUDA_INJECTION64_PATH and a file in KERNEL_TIMELINE, and the driver
// has it write a line for each kernel, copy and slow call: start and end in nanoseconds, stream, thread blocks, name.
#include <cupti.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

namespace {

constexpr std::size_t buffer_bytes = 8 << 20;
constexpr std::uint64_t slow_call_nanoseconds = 200'000;

std::FILE* output() {
  static std::FILE* const file = std::fopen(std::getenv("KERNEL_TIMELINE"), "w");
  return file;
}

void write(std::uint64_t start, std::uint64_t end, std::int64_t stream, std::int64_t size, const char* name) {
  std::fprintf(output(), "%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %s\n", start, end, stream, size, name);
}

void write(const CUpti_Activity* record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& k = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    write(k.start, k.end, k.streamId, std::int64_t{k.gridX} * k.gridY * k.gridZ, k.name);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& c = *reinterpret_cast<const CUpti_ActivityMemcpy5*>(record);
    const bool upload = c.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    write(c.start, c.end, c.streamId, static_cast<std::int64_t>(c.bytes), upload ? "upload" : "download");
  } else if (const auto& call = *reinterpret_cast<const CUpti_ActivityAPI*>(record);
             call.end - call.start > slow_call_nanoseconds) {
    const char* name = "call";
    cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, call.cbid, &name);
    write(call.start, call.end, -1, 0, name);
  }
}

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size = buffer_bytes;
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
                 std::size_t used) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
    write(record);
  std::fflush(output());
  std::free(buffer);
}

}  // namespace

extern "C" int InitializeInjection() {  // NOLINT(readability-identifier-naming): the driver looks for this name
  if (std::getenv("KERNEL_TIMELINE") == nullptr || output() == nullptr) return 0;
  cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_RUNTIME}) {
    cuptiActivityEnable(kind);
  }
  std::atexit([] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  return 1;
}
