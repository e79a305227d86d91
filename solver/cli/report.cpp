#include <nlohmann/json.hpp>

#include "record.hpp"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }
double mebibytes(std::int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

void add_outcome(Json& json, const Record& record) {
  const auto is = [&](Failure failure) { return record.failure->failure() == failure; };
  json["status"] = static_cast<int>(record.failure ? Status::unsolved : Status::solved);
  json["outcome"] = !record.failure           ? "solved"
                    : is(Failure::singular)   ? "singular"
                    : is(Failure::indefinite) ? "indefinite"
                                              : "inaccurate";
  json["message"] = record.failure ? Json(record.failure->what()) : Json();
  json["version"] = SLUICE_VERSION;
  json["matrix"] = record.name;
  json["n"] = record.order;
  json["nnz"] = record.entries;
  json["right_hand_sides"] = record.columns;
}

void add_times(Json& json, const Record& record) {
  const Times& times = record.times;
  json["startup_s"] = times.startup.value_or(0);
  json["read_s"] = times.read.value_or(0);
  json["analyze_s"] = times.analyze.value_or(0);
  json["factor_s"] = times.factor.value_or(0);
  json["first_solve_s"] = times.first_solve.value_or(0);
  json["repeats_s"] = times.repeats.value_or(0);
  json["estimate_s"] = times.estimate.value_or(0);
  json["write_s"] = times.write.value_or(0);
  json["total_s"] = times.total();
  json["refactor_s"] = or_null(times.refactor);
  json["solve_s"] = or_null(times.solve);
  Json& steps = json["analysis_steps_s"] = Json::object();
  if (record.analysis_reused) return;
  for (const TimedStep& step : record.statistics.analysis_steps) {
    steps[step.name] = steps.value(step.name, 0.0) + step.seconds;
  }
}

void add_factorization(Json& json, const Statistics& statistics) {
  json["method"] = statistics.method;
  json["ordering"] = statistics.ordering;
  json["matched"] = statistics.matched;
  json["precision"] = statistics.mixed_precision ? "mixed" : "full";
  json["factor_entries"] = statistics.factor_entries;
  json["factor_flops"] = statistics.factor_flops;
  json["gpu_flop_share"] = statistics.gpu_flop_share;
  json["delayed_pivots"] = statistics.delayed_pivots;
  Json& forecast = json["forecast"];
  forecast["factor_entries"] = statistics.forecast.factor_entries;
  forecast["factor_flops"] = statistics.forecast.factor_flops;
  forecast["factor_s"] = statistics.forecast.factor_seconds;
  forecast["peak_host_mib"] = mebibytes(statistics.forecast.peak_host_bytes);
  forecast["peak_device_mib"] = mebibytes(statistics.forecast.peak_device_bytes);
}

void add_form(Json& json, const Record& record) {
  json["form"] = record.form ? Json(form_names[static_cast<int>(*record.form)]) : Json();
  json["rank"] = record.rank ? Json(*record.rank) : Json();
  Json& inertia = json["inertia"];
  if (!record.inertia) return;
  inertia["positive"] = record.inertia->positive;
  inertia["negative"] = record.inertia->negative;
  inertia["zero"] = record.inertia->zero;
}

void add_accuracy(Json& json, const Record& record) {
  const Accuracy accuracy = record.accuracy.value_or(Accuracy());
  json["backward_error"] = record.accuracy ? Json(accuracy.normwise_error) : Json();
  json["componentwise_error"] = record.accuracy ? Json(accuracy.componentwise_error) : Json();
  json["strict_error"] = record.accuracy ? Json(accuracy.strict_error) : Json();
  json["nearly_singular"] = record.accuracy ? Json(accuracy.nearly_singular) : Json();
  json["refinement_steps"] = accuracy.refinement_steps;
  json["gmres_steps"] = accuracy.gmres_steps;
  json["stricter_factorizations"] = accuracy.refactorizations;
  json["condition_estimate"] = or_null(record.condition);
  json["solution_condition"] = or_null(record.solution_condition);
  json["forward_error"] = or_null(record.forward_error);
  json["forward_error_bound"] = or_null(record.forward_error_bound);
  Json& determinant = json["determinant"];
  if (!record.determinant) return;
  determinant["phase"] = Json::array({record.determinant->phase.real(), record.determinant->phase.imag()});
  determinant["log_magnitude"] = record.determinant->log_magnitude;
}

void add_resources(Json& json, const Record& record) {
  json["peak_host_mib"] = mebibytes(record.most(&RankFigures::peak_host_bytes));
  json["peak_device_mib"] = mebibytes(record.most(&RankFigures::peak_device_bytes));
  json["scheduler"] = record.scheduler;
  for (const auto& [name, count] : runtime::named(record.counters)) json["counters"][name] = count;
  for (const RankRecord& each : record.ranks) {
    Json rank;
    rank["host"] = each.host;
    rank["cores"] = each.threads;
    rank["gpu"] = each.gpu.empty() ? Json() : Json(each.gpu);
    rank["factor_flops"] = each.figures.factor_flops;
    rank["factor_bytes_sent"] = each.figures.factor_bytes_sent;
    rank["solve_bytes_sent"] = each.figures.solve_bytes_sent;
    rank["peak_host_mib"] = mebibytes(each.figures.peak_host_bytes);
    rank["peak_device_mib"] = mebibytes(each.figures.peak_device_bytes);
    json["ranks"].push_back(rank);
  }
}

/// A run that failed may have stopped before its analysis, its factorization or its solve was done.
void blank_what_was_not_reached(Json& json, const Record& record) {
  const auto blank_unless = [&](bool reached, std::initializer_list<const char*> keys) {
    if (!record.failure || reached) return;
    for (const char* key : keys) json[key] = nullptr;
  };
  blank_unless(record.columns > 0, {"right_hand_sides"});
  blank_unless(!record.statistics.method.empty(), {"method", "ordering", "matched", "forecast"});
  blank_unless(record.times.first_solve.has_value(),
               {"precision", "factor_entries", "factor_flops", "gpu_flop_share", "delayed_pivots"});
  blank_unless(record.accuracy.has_value(), {"refinement_steps", "gmres_steps", "stricter_factorizations"});
}

Json describe(const Record& record) {
  Json json;
  add_outcome(json, record);
  add_times(json, record);
  json["analysis_reused"] = record.analysis_reused;
  add_factorization(json, record.statistics);
  add_form(json, record);
  add_accuracy(json, record);
  add_resources(json, record);
  blank_what_was_not_reached(json, record);
  return json;
}

}  // namespace

std::int64_t Record::most(std::int64_t RankFigures::*figure) const {
  std::int64_t largest = 0;
  for (const RankRecord& each : ranks) largest = std::max(largest, each.figures.*figure);
  return largest;
}

double Times::total() const {
  double sum = 0;
  for (const auto& phase : {startup, read, analyze, factor, first_solve, repeats, estimate, write}) {
    sum += phase.value_or(0);
  }
  return sum;
}

std::string to_json(std::span<const Record> records) {
  Json json = describe(records.back());
  for (const Record& record : records.first(records.size() - 1)) json["earlier_systems"].push_back(describe(record));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice::cli
