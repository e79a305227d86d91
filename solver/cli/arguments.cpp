#include "arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <limits>
#include <map>

#include "host.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/resources.hpp"
#include "text.hpp"

namespace sluice::cli {
namespace {

constexpr const char* examples = R"(Examples:
  sluice A.mtx                            solve for a known vector, and show the error
  sluice A.mtx -b b.mtx -o x.mtx          solve A x = b
  sluice wang4.tar.gz --report run.json   a SuiteSparse download, with the figures as JSON
  sluice cd3d:40 --gpus 0 --repeat 3      time a model problem on the CPU
  sluice info A.mtx --spy A.svg           forecast the cost, and picture the fill
  sluice schur A.mtx --keep K -o S.mtx    eliminate all unknowns but those that K lists
  sluice generate flow3d:24 -o A.mtx      write a model problem

'sluice solve --help' lists the flags.
Exit status: 0 solved, 2 bad usage or input, 3 singular or inaccurate, 4 out of memory, device or write failure.)";

const std::vector<std::string> commands = {"solve", "generate", "info", "schur"};

const std::map<std::string, Ordering> orderings = {{"auto", Ordering::automatic},
                                                   {"dissection", Ordering::dissection},
                                                   {"metis", Ordering::metis},
                                                   {"amd", Ordering::amd},
                                                   {"natural", Ordering::natural}};
const std::map<std::string, Placement> placements = {
    {"auto", Placement::automatic}, {"cpu", Placement::cpu}, {"gpu", Placement::gpu}};
const std::map<std::string, io::Symmetry> symmetries = {{"general", io::Symmetry::general},
                                                        {"symmetric", io::Symmetry::symmetric},
                                                        {"skew-symmetric", io::Symmetry::skew},
                                                        {"hermitian", io::Symmetry::hermitian}};

std::string family_list() {
  std::string list = "Families, on a grid with SIDE points along each axis:";
  for (const auto& family : matrices::families()) list += fmt::format("\n  {:9}{}", family.name, family.description);
  return list;
}

/// Describes the flags to CLI11, which fills in `arguments` as it parses.
class Parser {
 public:
  explicit Parser(int ranks) : ranks_(ranks) {
    app_.footer(examples);
    app_.get_formatter()->column_width(32);
    app_.set_version_flag("--version", version_text, "Print the version and the back ends");
    app_.allow_extras();
    app_.require_subcommand(0, 1);
    describe_solve(*app_.add_subcommand("solve", "Solve A x = b; the word may be left out"));
    describe_generate(*app_.add_subcommand("generate", "Write a model problem"));
    describe_info(*app_.add_subcommand("info", "Describe this machine, or a matrix and the cost of factoring it"));
    describe_schur(*app_.add_subcommand("schur", "Write the Schur complement on some unknowns"));
  }

  std::optional<Arguments> parse(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      refuse_extras();
      throw UsageError(fmt::format("{}; see 'sluice --help'", error.what()));
    }
    refuse_extras();
    if (app_.got_subcommand("generate")) arguments_.command = Command::generate;
    if (app_.got_subcommand("info")) arguments_.command = Command::info;
    if (app_.got_subcommand("schur")) arguments_.command = Command::schur;
    complete();
    return arguments_;
  }

 private:
  using Setter = std::function<void(const std::string&)>;

  static CLI::Option* add(CLI::App& app, const char* flags, const char* value, const char* help, const Setter& set) {
    const auto set_or_explain = [set, flags](const std::string& word) {
      try {
        if (word.empty()) throw UsageError("the value is empty");
        set(word);
      } catch (const std::runtime_error& error) {
        throw UsageError(fmt::format("{}: {}", flags, error.what()));
      }
    };
    return app.add_option_function<std::string>(flags, set_or_explain, help)->type_name(value);
  }
  static Setter path(std::string& target) {
    return [&target](const std::string& word) { target = word; };
  }
  template <class Target>
  static Setter count(Target& target, int least, int most = std::numeric_limits<int>::max()) {
    return [&target, least, most](const std::string& word) { target = parse_count(word, least, most); };
  }
  template <class Target>
  static Setter fraction(Target& target) {
    return [&target](const std::string& word) { target = parse_fraction(word); };
  }
  static Setter bytes(std::optional<std::int64_t>& target) {
    return [&target](const std::string& word) { target = parse_bytes(word); };
  }

  void describe_solve(CLI::App& app) {
    app.footer("A matrix is a file, '-' for standard input, or FAMILY:SIDE.\n" + family_list());
    app.add_option("-f,-F,matrix", arguments_.matrices, "The matrix; several of one pattern share the analysis")
        ->type_name("FILE")
        ->required();
    add(app, "-b,-r,--rhs", "FILE", "Right-hand sides; without, b is A times a known vector",
        path(arguments_.right_hand_sides));
    add(app, "-o,--output", "FILE", "Write the solution; '-' is standard output", path(arguments_.output));
    add(app, "--report", "FILE", "Write the figures of the run as JSON", path(arguments_.report));
    add(app, "--trace", "FILE", "Write a Chrome trace of the tasks", path(arguments_.trace));
    add(app, "--save-factors", "FILE", "Write the matrix and its factors, for --factors",
        path(arguments_.saved_factors));
    add(app, "--factors", "FILE", "Load the factors of this matrix, rather than compute them",
        path(arguments_.factors));
    add(app, "--singular", "WAY", "error, or solve: find the rank, and the solution of least norm",
        [this](const std::string& word) {
          if (word != "error" && word != "solve") throw UsageError(fmt::format("'{}' is not error or solve", word));
          arguments_.options.singular = word == "solve" ? Singular::solve : Singular::error;
        });
    auto* const transpose = app.add_flag_callback(
        "--transpose", [this] { arguments_.operation = Operation::transpose; }, "Solve with the transpose of A");
    app.add_flag_callback(
           "--adjoint", [this] { arguments_.operation = Operation::adjoint; }, "Solve with its conjugate transpose")
        ->excludes(transpose);
    add(app, "--repeat", "K", "Refactor and solve K more times, for timing", count(arguments_.repeats, 0));
    add(app, "--tolerance", "X", "The largest backward error that counts as solved (1e-12)",
        fraction(arguments_.options.tolerance));
    add(app, "--pivot-threshold", "X", "A pivot's least share of its column's largest entry (0.01)",
        fraction(arguments_.options.pivot_threshold));
    app.add_flag("--deterministic", arguments_.options.deterministic, "No effect: every run gives the same bits");
    app.add_flag_callback(
        "--no-estimate", [this] { arguments_.estimate = false; }, "Skip the estimates and the determinant");
    app.add_flag("-q,--quiet", arguments_.quiet, "Print only warnings and errors");
    describe_analysis(app);
    describe_resources(app);
    add(app, "-P", "N", "Rows of the process grid", count(grid_rows_, 1))->group("Resources");
    add(app, "-Q", "N", "Its columns; P times Q is the number of ranks", count(grid_cols_, 1))->group("Resources");
  }

  void describe_generate(CLI::App& app) {
    app.footer(family_list());
    app.add_option("problem", arguments_.matrices, "Such as cd3d:50")
        ->type_name("FAMILY:SIDE")
        ->required()
        ->expected(1);
    add(app, "-o,--output", "FILE", "Where to write it (standard output)", path(arguments_.output));
    describe_launch(app);
  }

  void describe_info(CLI::App& app) {
    app.add_option("matrix", arguments_.matrices, "Without one, the machine is described")->type_name("FILE");
    describe_analysis(app);
    describe_resources(app);
  }

  void describe_schur(CLI::App& app) {
    app.add_option("matrix", arguments_.matrices, "The matrix")->type_name("FILE")->required()->expected(1);
    add(app, "--keep", "FILE", "The unknowns to keep, from 1; from 0 if it lists a 0", path(arguments_.keep))
        ->required();
    add(app, "-o,--output", "FILE", "Where to write it (standard output)", path(arguments_.output));
    add(app, "--tolerance", "X", "The largest backward error that passes (1e-10)",
        fraction(arguments_.options.tolerance));
    add(app, "--pivot-threshold", "X", "A pivot's least share of its column's largest entry (0.01)",
        fraction(arguments_.options.pivot_threshold));
    app.add_flag("-q,--quiet", arguments_.quiet, "Print only warnings and errors");
    describe_analysis(app);
    app.remove_option(app.get_option("--spy"));
    app.remove_option(app.get_option("--precision"));
    describe_resources(app);
  }

  void describe_triplets(CLI::App& app) {
    app.option_defaults()->group("A matrix of bare triplets");
    add(app, "--index-base", "0|1", "The number of its first row and column", count(arguments_.hints.index_base, 0, 1));
    add(app, "--symmetry", "KIND", "general; or for one triangle symmetric, skew-symmetric or hermitian",
        [this](const std::string& word) {
          if (!symmetries.contains(word)) {
            throw UsageError(fmt::format("'{}' is not general, symmetric, skew-symmetric or hermitian", word));
          }
          arguments_.hints.symmetry = symmetries.at(word);
        });
  }

  void describe_analysis(CLI::App& app) {
    describe_triplets(app);
    Options& options = arguments_.options;
    app.option_defaults()->group("Analysis");
    add(app, "--form", "NAME", "auto, lu, cholesky or ldl; the last two are for symmetric and Hermitian matrices",
        [&options](const std::string& word) {
          const auto* const name = std::ranges::find(form_names, word);
          if (name == form_names.end()) throw UsageError(fmt::format("'{}' is not auto, lu, cholesky or ldl", word));
          options.form = static_cast<Form>(name - form_names.begin());
        });
    add(app, "--ordering", "NAME|FILE", "auto, dissection, metis, amd, natural, or a file with a permutation",
        [this](const std::string& word) { set_ordering(word); });
    add(app, "--factorizations", "K", "How many will follow; more pay for a better ordering",
        count(factorizations_, 1));
    add(app, "--precision", "KIND", "full, or mixed: factors in single precision, refined to the same tolerance",
        [&options](const std::string& word) {
          if (word != "full" && word != "mixed") throw UsageError(fmt::format("'{}' is not full or mixed", word));
          options.precision = word == "mixed" ? Precision::mixed : Precision::full;
        });
    add(app, "--block-size", "N", "The width of the tiles of large fronts", count(options.block_size, 2));
    add(app, "--spy", "FILE", "Picture the matrix beside its factors, as SVG", path(arguments_.spy));
  }

  void describe_resources(CLI::App& app) {
    constexpr int most_threads = 4096;
    Options& options = arguments_.options;
    app.option_defaults()->group("Resources");
    add(app, "--threads", "N", "CPU threads of each rank (its share of the cores)",
        count(options.threads, 1, most_threads));
    add(app, "--gpus", "N", "GPUs; 0 is CPU only (one, if it pays)", count(options.gpus, 0));
    add(app, "--place", "WHERE", "auto, cpu, or gpu for every front however small",
        [&options](const std::string& word) {
          if (!placements.contains(word)) throw UsageError(fmt::format("'{}' is not auto, cpu or gpu", word));
          options.placement = placements.at(word);
        });
    add(app, "--memory-limit", "SIZE", "Host memory to keep within, such as 8GiB", bytes(options.memory_limit));
    add(app, "--gpu-memory-limit", "SIZE", "The same for each GPU", bytes(options.gpu_memory_limit));
    add(app, "--sched", "NAME", "The scheduler: eager, ws or dmda",
        [this](const std::string& word) { scheduler_ = runtime::parse_scheduler(word); });
    describe_launch(app);
  }

  /// `Ranks` has acted on it before the command line is parsed.
  static void describe_launch(CLI::App& app) {
    app.add_flag("--no-mpi")->description("Work alone, although started by mpirun or srun");
  }

  void set_ordering(const std::string& word) {
    if (orderings.contains(word)) {
      arguments_.options.ordering = orderings.at(word);
    } else if (word == "-" || exists(word)) {
      arguments_.options.ordering = Ordering::given;
      arguments_.permutation = word;
    } else {
      throw UsageError(fmt::format("'{}' is neither a file nor auto, dissection, metis, amd or natural", word));
    }
  }

  void refuse_extras() {
    for (const std::string& extra : app_.remaining(true)) {
      if (extra == "--") continue;
      if (!extra.starts_with('-')) throw UsageError(fmt::format("'{}' is one word too many", extra));
      const CLI::App& command = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
      std::vector<std::string> flags = {"--version"};
      for (const CLI::Option* option : command.get_options()) {
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
      }
      const std::string flag = extra.substr(0, extra.find('='));
      const std::string meant = closest(flag, flags);
      throw UsageError(meant.empty() || meant == flag
                           ? fmt::format("unknown flag {}; see 'sluice {} --help'", flag, command.get_name())
                           : fmt::format("unknown flag {}; did you mean {}?", flag, meant));
    }
  }

  /// Checks the flags against each other, and derives what follows from them.
  void complete() {
    Options& options = arguments_.options;
    const int matrices = static_cast<int>(arguments_.matrices.size());
    if (options.placement == Placement::gpu && options.gpus == 0) throw UsageError("--place gpu contradicts --gpus 0");
    if (arguments_.command == Command::info && matrices > 1) throw UsageError("info takes one matrix");
    if (!arguments_.spy.empty() && matrices != 1) throw UsageError("--spy pictures exactly one matrix");
    if (arguments_.command == Command::schur && arguments_.output.empty()) arguments_.output = "-";
    complete_stored_factors();
    if (grid_rows_ || grid_cols_) complete_grid();
    options.index_base = 1;
    options.expected_factorizations = factorizations_.value_or(std::max(matrices, 1));
    arguments_.runtime = runtime_config(options);
    arguments_.runtime.scheduler = scheduler_;
  }

  void complete_stored_factors() const {
    const bool loads = !arguments_.factors.empty();
    if ((loads || !arguments_.saved_factors.empty()) && arguments_.matrices.size() != 1)
      throw UsageError("--factors and --save-factors are for exactly one matrix");
    if (arguments_.factors == "-") throw UsageError("--factors needs a file, not standard input");
    if (arguments_.saved_factors.ends_with(".gz"))
      throw UsageError("--save-factors does not compress; leave out the .gz");
    if (loads && !arguments_.spy.empty())
      throw UsageError("--spy pictures an analysis, and with --factors there is none");
  }

  void complete_grid() {
    const int rows = grid_rows_ ? *grid_rows_ : std::max(ranks_ / grid_cols_.value_or(1), 1);
    const int cols = grid_cols_.value_or(std::max(ranks_ / rows, 1));
    if (std::int64_t{rows} * cols != ranks_) {
      throw UsageError(
          fmt::format("-P {} times -Q {} must equal the number of ranks, which is {}", rows, cols, ranks_));
    }
    arguments_.grid_rows = rows;
  }

  int ranks_;
  CLI::App app_{"Sluice solves sparse linear systems by LU factorization, and checks every answer.", "sluice"};
  Arguments arguments_;
  std::optional<int> factorizations_, grid_rows_, grid_cols_;
  std::optional<runtime::Scheduler> scheduler_;
};

/// Supplies the command where it was left out, and turns the spellings that CLI11 cannot take into ours.
void normalize(std::vector<std::string>& words) {
  const auto flags_end = std::find(words.begin(), words.end(), "--");
  const auto is_block_size = [](const std::string& word) { return word == "-NB" || word == "-nb"; };
  std::replace_if(words.begin(), flags_end, is_block_size, "--block-size");
  std::string& first = words.front();
  if (first == "help") first = "--help";
  if (first == "-h" || first == "--help" || first == "--version") return;
  const std::string meant = closest(first, commands);
  if (meant == first) return;
  if (!meant.empty() && !first.starts_with('-') && !exists(first)) {
    throw UsageError(fmt::format("'{}' is neither a file nor a command; did you mean 'sluice {}'?", first, meant));
  }
  words.insert(words.begin(), "solve");
}

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words, int ranks) {
  if (words.empty()) throw UsageError("name a matrix, as in 'sluice A.mtx' or 'sluice cd3d:20'; see 'sluice --help'");
  normalize(words);
  return Parser(ranks).parse(words);
}

}  // namespace sluice::cli
