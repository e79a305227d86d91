#include "session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "host.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/resources.hpp"
#include "sluice/runtime/parallel.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

/// A permutation that holds a 0 counts from 0, and any other from 1.
std::vector<std::int64_t> to_permutation(const io::Dense& numbers, const std::string& path) {
  if (numbers.cols != 1 || numbers.complex) throw io::ReadError(path, "a permutation is one column of whole numbers");
  const int base = std::count(numbers.values.begin(), numbers.values.end(), 0.0) > 0 ? 0 : 1;
  std::vector<std::int64_t> permutation;
  std::vector<bool> seen(numbers.rows);
  for (const double number : numbers.values) {
    const double index = number - base;
    const bool valid = index >= 0 && index < numbers.rows && index == std::floor(index);
    if (!valid || seen[static_cast<std::size_t>(index)]) {
      throw io::ReadError(path, fmt::format("entry {} is {}, but a permutation has each of {} to {} once",
                                            permutation.size() + 1, number, base, numbers.rows - 1 + base));
    }
    permutation.push_back(static_cast<std::int64_t>(index));
    seen[permutation.back()] = true;
  }
  return permutation;
}

}  // namespace

Session::Session(const Arguments& arguments, Ranks& ranks)
    : arguments_(arguments), options_(arguments.options), trace_(arguments.trace), console_(arguments) {
  runtime::Config config = arguments.runtime;
  if (trace_.wanted()) config.trace_file = trace_buffer_.emplace().path();
  pool_ = ranks.form_pool(config, arguments.grid_rows);
  runtime_ = pool_ ? pool_->runtime() : std::make_shared<runtime::Runtime>(config);
  runtime_->memory_limit();  // Reading it from the system belongs to the start, and not to the first analysis.
  if (pool_) introduce_ranks();
  if (!console_.shows_progress()) return;
  options_.progress = [this](const Progress& progress) {
    console_.advance(progress.flops_done / progress.flops_total);
    return true;
  };
}

void Session::introduce_ranks() {
  const runtime::Bindings& bindings = pool_->bindings();
  for (std::size_t rank = 0; rank < bindings.ranks.size(); ++rank) {
    console_.print(labelled(fmt::format("rank {}", rank), runtime::to_string(bindings.ranks[rank])));
  }
  for (const std::string& warning : bindings.warnings) console_.warn(warning);
}

void Session::note_resources(Record& record) {
  record.scheduler = runtime::to_string(runtime_->scheduler());
  record.counters = runtime_->counters();
  record.ranks = {
      {.host = host_name(),
       .threads = runtime_->workers(),
       .gpu = record.statistics.gpus > 0 ? runtime_->gpu_name(0) : "",
       .figures = {.peak_host_bytes = peak_resident_bytes(), .peak_device_bytes = record.counters.peak_device_bytes}}};
  double others = 0;
  if (pool_) {
    const std::vector<RankFigures> census = pool_->figures();
    record.ranks.front().figures = census.front();
    for (std::size_t rank = 1; rank < census.size(); ++rank) {
      const runtime::Binding& binding = pool_->bindings().ranks[rank];
      const bool used_gpu = binding.gpu && census[rank].peak_device_bytes > 0;
      record.ranks.push_back({binding.host, binding.workers, used_gpu ? binding.gpu->name : "", census[rank]});
      others += census[rank].factor_flops;
    }
  }
  // The leader keeps a small matrix to itself, and then has no share to count.
  record.ranks.front().figures.factor_flops = std::max(record.statistics.factor_flops - others, 0.0);
}

io::ParallelFor Session::parallel_for() const {
  return [this](int count, const std::function<void(int)>& body) {
    runtime::parallel_for(*runtime_, count, [&](std::int64_t i) { body(static_cast<int>(i)); });
  };
}

/// Starting a GPU takes some tenths of a second, which reading hides. For a smaller matrix the solver decides later.
void Session::start_gpus_for(std::int64_t entries) {
  if (is_worth_starting_gpus(options_, entries)) runtime_->start_gpus();
}

io::MatrixFile Session::load(const std::string& name) {
  io::MatrixFile file;
  if (matrices::is_model_problem(name) && !exists(name)) {
    console_.begin_phase("generating");
    start_gpus_for(matrices::entries_bound(name));
    file.matrix = matrices::generate(name);
    file.format = file.matrix.complex ? "model problem, complex" : "model problem, real";
    file.size_place = name;
    return file;
  }
  constexpr int bytes_an_entry = 30;
  console_.begin_phase(name == "-" && isatty(STDIN_FILENO) == 1 ? nullptr : "reading");
  start_gpus_for(file_size(name) / bytes_an_entry);
  file = io::read_matrix(name, parallel_for(), arguments_.hints);
  start_gpus_for(file.matrix.entries());
  pass_on(file, name);
  return file;
}

io::Csr Session::compress(io::Triplets matrix) { return io::to_csr(std::move(matrix), parallel_for()); }

void Session::pass_on(const io::Remarks& remarks, const std::string& name) {
  for (const std::string& note : remarks.notes) console_.note(fmt::format("{}: {}", name, note));
  for (const std::string& warning : remarks.warnings) console_.warn(fmt::format("{}: {}", name, warning));
}

io::Dense Session::read_vectors(const std::string& path, const io::Csr& matrix) {
  io::Vectors vectors = io::read_vectors(path, {matrix.rows, matrix.complex}, parallel_for());
  pass_on(vectors, vectors.name);
  return std::move(static_cast<io::Dense&>(vectors));
}

std::optional<io::Dense> Session::vectors_in(const io::MatrixFile& file, const io::Csr& matrix) {
  if (file.right_hand_side_fault) throw io::ReadError(*file.right_hand_side_fault);
  if (!file.right_hand_sides) {
    const std::vector<std::string>& others = file.passed_over;
    if (others.empty()) return std::nullopt;
    const std::string more = others.size() > 1 ? " and " + counted(std::ssize(others) - 1, "other") : "";
    console_.note(fmt::format("passed over {}{} in {}: a right-hand side has b or rhs in its name", others.front(),
                              more, file.name.substr(0, file.name.rfind('('))));
    return std::nullopt;
  }
  io::Vectors vectors = io::to_vectors(*file.right_hand_sides, {matrix.rows, matrix.complex});
  pass_on(vectors, vectors.name);
  console_.note(fmt::format("using the right-hand side in {}", vectors.name));
  return std::move(static_cast<io::Dense&>(vectors));
}

const Options& Session::options(io::Index order) {
  if (!arguments_.permutation.empty() && options_.permutation.empty()) {
    options_.permutation =
        to_permutation(io::read_vectors(arguments_.permutation, {order}, parallel_for()), arguments_.permutation);
  }
  return options_;
}

void Session::write_trace() {
  runtime_->write_trace();
  trace_.write([this](io::OutputFile& file) { trace_buffer_->copy_to(file); });
}

bool is_hollow(const io::Triplets& matrix) {
  constexpr std::int64_t harmless_order = 1'000'000;
  return std::max(matrix.rows, matrix.cols) > matrix.entries() + harmless_order;
}

}  // namespace sluice::cli
