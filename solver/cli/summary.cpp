#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "console.hpp"
#include "record.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

/// Phrases with commas between them.
class List {
 public:
  void add(const std::string& phrase) { text_.append(text_.empty() ? "" : ", ").append(phrase); }
  void add_time(std::string_view phase, const std::optional<double>& seconds) {
    if (seconds) add(fmt::format("{} {}", phase, duration(*seconds)));
  }
  std::string line(std::string_view label) const { return text_.empty() ? "" : labelled(label, text_); }

 private:
  std::string text_;
};

std::string system_lines(const Record& record) {
  const char* const equation = std::array{"A x = b", "A^T x = b", "A^H x = b"}[static_cast<int>(record.operation)];
  const std::string source =
      record.right_hand_side.empty()
          ? "b made from a known solution"
          : fmt::format("{} from {}", counted(record.columns, "right-hand side"), record.right_hand_side);
  return labelled("matrix", fmt::format("{} ({})", record.name, record.format)) +
         labelled("system", fmt::format("{}, order {}, {} entries, {}", equation, grouped(record.order),
                                        grouped(record.entries), source));
}

std::string machine_line(const Record& record) {
  const RankRecord& first = record.ranks.front();
  const bool alone = record.ranks.size() == 1;
  List machine;
  if (alone) {
    machine.add(counted(first.threads, "thread"));
  } else {
    const auto works = [](const RankRecord& rank) { return rank.figures.factor_flops > 0; };
    machine.add(fmt::format("{} of {} ranks", std::ranges::count_if(record.ranks, works), record.ranks.size()));
  }
  machine.add(fmt::format("{} of memory{}", memory(record.most(&RankFigures::peak_host_bytes)),
                          alone ? "" : " on the fullest"));
  if (!first.gpu.empty()) {
    machine.add(fmt::format("{} with {:.0f}% of the flops in {}", first.gpu, 100 * record.statistics.gpu_flop_share,
                            memory(record.most(&RankFigures::peak_device_bytes))));
  }
  return machine.line("ran on");
}

std::string factor_lines(const Record& record) {
  const Statistics& statistics = record.statistics;
  List method, factors;
  method.add(method_of(statistics, record.form));
  if (record.analysis_reused) method.add("analysis reused");
  factors.add(fmt::format("{} entries", grouped(statistics.factor_entries)));
  if (statistics.method != "stored")
    factors.add(fmt::format("{} at {}/s", flops(statistics.factor_flops),
                            flops(statistics.factor_flops / record.times.refactor.value_or(*record.times.factor))));
  if (statistics.delayed_pivots > 0) factors.add(counted(statistics.delayed_pivots, "delayed pivot"));
  return method.line("method") + factors.line("factors") + machine_line(record);
}

std::string inertia_line(const std::optional<Inertia>& inertia) {
  if (!inertia) return "";
  return labelled("inertia", fmt::format("{} positive, {} negative, {} zero", grouped(inertia->positive),
                                         grouped(inertia->negative), grouped(inertia->zero)));
}

std::string time_lines(const Times& times) {
  List once, repeated;
  once.add_time("read", times.read);
  once.add_time("analyze", times.analyze);
  once.add_time("factor", times.factor);
  once.add_time("solve", times.first_solve);
  once.add_time("in all", times.total());
  repeated.add_time("refactor", times.refactor);
  if (times.refactor) repeated.add_time("solve", times.solve);
  return once.line("time") + repeated.line("repeated");
}

std::string accuracy_lines(const Record& record) {
  List backward, forward;
  if (const auto& accuracy = record.accuracy) {
    backward.add(fmt::format("backward error {:.1e} (componentwise)", accuracy->componentwise_error));
    if (accuracy->strict_error > accuracy->componentwise_error) {
      backward.add(fmt::format("relaxed from {:.1e}", accuracy->strict_error));
    }
    if (accuracy->refinement_steps > 0) backward.add(counted(accuracy->refinement_steps, "refinement step"));
    if (accuracy->gmres_steps > 0) backward.add(counted(accuracy->gmres_steps, "GMRES step"));
    if (accuracy->refactorizations > 0) backward.add(counted(accuracy->refactorizations, "stricter factorization"));
  }
  if (record.forward_error) forward.add(fmt::format("forward error {:.1e}", *record.forward_error));
  if (record.forward_error_bound) forward.add(fmt::format("forward error bound {:.1e}", *record.forward_error_bound));
  if (record.condition) forward.add(fmt::format("condition number {:.1e}", *record.condition));
  if (record.solution_condition) forward.add(fmt::format("{:.1e} for this solution", *record.solution_condition));
  return backward.line(record.failure ? "unsolved" : "solved") + forward.line("");
}

}  // namespace

std::string method_of(const Statistics& statistics, std::optional<Form> form) {
  const char* const name = form == Form::cholesky ? "Cholesky" : statistics.symmetric ? "LDL'" : "LU";
  if (statistics.method == "stored")
    return fmt::format("stored {}{}", name, statistics.mixed_precision ? ", mixed precision" : "");
  return fmt::format("{} {}, {} ordering{}{}", statistics.method, name, statistics.ordering,
                     statistics.matched ? ", after matching" : "",
                     statistics.mixed_precision ? ", mixed precision" : "");
}

std::string summary_of(const Record& record) {
  const bool factored = record.times.first_solve.has_value();
  return system_lines(record) + (factored ? factor_lines(record) : "") + inertia_line(record.inertia) +
         (record.rank ? labelled("rank", fmt::format("{} of {}", grouped(*record.rank), grouped(record.order))) : "") +
         time_lines(record.times) + accuracy_lines(record);
}

}  // namespace sluice::cli
