#include "core/trace.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <sluice/runtime/error.hpp>

namespace sluice::runtime::detail {
namespace {

std::string label(const Track& track) {
  switch (track.kind) {
    case Track::Kind::worker: return fmt::format("worker {}", track.index);
    case Track::Kind::stream: return fmt::format("GPU {} stream {}", track.gpu, track.index);
    case Track::Kind::urgent_stream: return fmt::format("GPU {} stream {} (urgent)", track.gpu, track.index);
    case Track::Kind::to_device: return fmt::format("GPU {} to device", track.gpu);
    case Track::Kind::to_host: return fmt::format("GPU {} to host", track.gpu);
    case Track::Kind::small_to_device: return fmt::format("GPU {} to device (small)", track.gpu);
    case Track::Kind::small_to_host: return fmt::format("GPU {} to host (small)", track.gpu);
  }
  return "";
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool special = c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ';
    result += special ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

double finite(double value) { return std::isfinite(value) ? value : 0; }

}  // namespace

void Trace::add(const Span& span) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    spans_.push_back(span);
    written_ = false;
  } catch (const std::bad_alloc&) {
    return;
  }
}

std::string Trace::text() const {
  struct Row {
    int number = 0;
    Clock::time_point busy_until{};
  };
  std::map<Track, Row> rows;
  for (int worker = 0; worker < workers_; ++worker) rows[{.index = worker}];
  for (const Span& span : spans_) rows[span.track];

  std::string json = R"({"displayTimeUnit":"ms","traceEvents":[)"
                     "\n"
                     R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"sluice"}})";
  int count = 0;
  for (auto& [track, row] : rows) {
    row.number = ++count;
    json += fmt::format(
        ",\n"
        R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
        row.number, label(track));
  }
  for (const Span& span : spans_) {
    // A worker's spans nest. A GPU's must not overlap, but their times are rounded or were observed late.
    Row& row = rows[span.track];
    const Clock::time_point begin = span.track.gpu < 0 ? span.begin : std::max(span.begin, row.busy_until);
    row.busy_until = std::max(span.end, begin);
    json += fmt::format(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"name":"{}","ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"task":{},"after":{},"flops":{},"bytes":{},"path_flops":{}}}}})",
        row.number, escaped(span.name), 1e6 * seconds(begin - origin_), 1e6 * seconds(row.busy_until - begin),
        span.task, span.after, finite(span.flops), finite(span.bytes), finite(span.path_flops));
  }
  return json + "\n]}\n";
}

void Trace::write() {
  const std::lock_guard lock(mutex_);
  if (!enabled() || written_) return;
  const std::string json = text();
  std::FILE* file = std::fopen(file_.c_str(), "we");
  written_ = file != nullptr && std::fwrite(json.data(), 1, json.size(), file) == json.size();
  if (file != nullptr && std::fclose(file) != 0) written_ = false;
  if (!written_) throw Error(fmt::format("cannot write the trace to {}: {}", file_, std::strerror(errno)));
}

}  // namespace sluice::runtime::detail
