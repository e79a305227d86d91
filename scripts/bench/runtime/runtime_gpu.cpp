// What the runtime costs on a GPU: start-up, launches, round trips and transfers. A memset stands in for a kernel.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <sluice/runtime.hpp>

namespace {

using namespace sluice::runtime;

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double median_seconds(const Work& work) {
  std::vector<double> times(7);
  for (double& time : times) time = seconds(work);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

Task touch(Place place, const Data<char>& x, Mode mode = Mode::read_write) {
  return {.data = {{x, mode}},
          .place = place,
          .cpu = [x](TaskContext& c) { *c[x] = 1; },
          .cuda = [x](TaskContext& c) { cudaMemsetAsync(c[x], 1, 4, static_cast<cudaStream_t>(c.stream())); }};
}

Task look(Place place, const Data<char>& x) {
  return {.data = {read(x)}, .place = place, .cpu = [](TaskContext&) {}, .cuda = [](TaskContext&) {}};
}

void time_tasks(Runtime& rt) {
  constexpr int count = 1000;
  TaskGroup group(rt);
  std::vector<Data<char>> cells(16);
  for (Data<char>& cell : cells) group.submit(touch(Place::gpu(), cell = rt.create<char>(4), Mode::write));
  const auto report = [&](const char* what, const auto& submit_all) {
    const double time = median_seconds([&] {
      submit_all();
      group.wait();
    });
    fmt::print("{:42}{:8.2f} us\n", what, 1e6 * time / count);
  };
  for (const std::size_t chains : {1, 16}) {
    TaskGraph graph;
    for (int i = 0; i < count; ++i) graph.add(touch(Place::gpu(), cells[i % chains]));
    report(fmt::format("a task, {} chains", chains).c_str(), [&] {
      for (int i = 0; i < count; ++i) group.submit(touch(Place::gpu(), cells[i % chains]));
    });
    report("  replayed", [&] { group.submit(graph); });
  }
  report("a GPU task, then a CPU task that reads it", [&] {
    for (int i = 0; i < count; ++i) {
      group.submit(touch(Place::gpu(), cells[0]));
      group.submit(look(Place::cpu(), cells[0]));
    }
  });
  report("the same, with the CPU task writing it", [&] {
    for (int i = 0; i < 2 * count; ++i) group.submit(touch(i % 2 == 0 ? Place::gpu() : Place::cpu(), cells[0]));
  });
}

void time_transfers(Runtime& rt, std::size_t mebibytes, bool pinned) {
  TaskGroup group(rt);
  const Data<char> x = rt.create<char>(mebibytes << 20, {.pinned = pinned});
  std::memset(acquire(x, Mode::write).data(), 0, x.size());
  const auto rate = [&](Place from, Place to) {
    group.submit(look(from, x));
    const double time = median_seconds([&] {
      group.submit(touch(from, x));
      group.submit(look(to, x));
      group.wait();
    });
    return 1e-9 * static_cast<double>(x.bytes()) / time;
  };
  const double up = rate(Place::cpu(), Place::gpu());
  fmt::print("{:4} MiB, {:9} to the device {:5.1f} GB/s, to the host {:5.1f} GB/s\n", mebibytes,
             pinned ? "pinned:" : "pageable:", up, rate(Place::gpu(), Place::cpu()));
}

}  // namespace

int main() try {
  const double tiny = median_seconds([] {
    Runtime rt;
    TaskGroup group(rt);
    for (int i = 0; i < 3; ++i) group.submit({.cost = {.flops = 100}, .cpu = [](TaskContext&) {}});
    group.wait();
  });
  fmt::print("{:42}{:8.2f} us\n", "a runtime that runs three tiny CPU tasks", 1e6 * tiny);
  Runtime rt({.gpus = 1});
  const double start = seconds([&] { rt.gpus(); });
  fmt::print("{} starts in {:.0f} ms, with {} workers\n", rt.gpu_name(0), 1e3 * start, rt.workers());
  time_tasks(rt);
  for (const bool pinned : {false, true}) {
    for (const std::size_t mebibytes : {1, 16, 512}) time_transfers(rt, mebibytes, pinned);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
