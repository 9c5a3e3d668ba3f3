#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "analysis/calibration/calibration.h"
#include "analysis/calibration/comparison.h"
#include "analysis/calibration/published_fit.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "export/report/plots.h"
#include "platform/limits.h"
#include "support/output.h"
#include "support/text.h"
#include "support/text_file.h"
#include "support/units.h"
#include "toolchain/install.h"

namespace ti::cli::calibrate_command {
namespace {

using namespace calibration;
namespace fs = std::filesystem;

constexpr int64_t default_seconds = 30;
constexpr int64_t default_nodes = 1024;
constexpr int64_t default_nodes_of_a_fit = 16384;
constexpr OutputKind platform_kind{"a platform from ti calibrate", "<?xml", "<!-- Measured by ti calibrate"};

// The benchmark's lines. Whatever else the launcher prints goes to standard error.
std::string read_probe_lines(int descriptor) {
  std::FILE* stream = fdopen(descriptor, "r");
  std::string lines;
  for (char line[4096]; std::fgets(line, sizeof line, stream) != nullptr;) {
    if (std::string_view(line).find(probe_mark) != std::string_view::npos)
      lines += line;
    else
      std::fputs(line, stderr);
  }
  std::fclose(stream);
  return lines;
}

std::string run_launcher(std::vector<std::string> words) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw InputError(fmt::format("cannot make a pipe: {}", std::strerror(errno)));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output = read_probe_lines(ends[0]);
  if (error != 0) throw InputError(fmt::format("cannot run '{}': {}", words[0], std::strerror(error)));
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) throw InputError(fmt::format("'{}' failed, so nothing was written", words[0]));
  return output;
}

std::string find_probe() {
  fs::path probe = install_prefix() / "libexec/ticc-probe";
  if (!fs::exists(probe)) throw InputError(probe, 0, "the benchmark is not installed");
  return probe;
}

std::string describe_sharing(const Capacity& capacity) {
  std::string text = fmt::format("both directions at once get {:.2f} times that", capacity.duplex);
  if (capacity.crowd)
    return text +
           fmt::format("; {} pairs share {:.2f} times that", capacity.crowd_ranks / 2, *capacity.crowd);
  return text + (capacity.crowd_ranks > 0 ? "; pairs do not slow each other" : "");
}

void print_path(const Comparison& comparison, const PathMeasurements& measured, const PathFit& fit) {
  fmt::print("{}\n", styled(stdout, Style::bold, comparison.path));
  fmt::print("  latency      {}\n", format_seconds(measured.ping_pong.at(0).seconds()));
  fmt::print("  bandwidth    {}; {}\n", format_bandwidth(fit.capacity.bandwidth),
             describe_sharing(fit.capacity));
  if (fit.protocol.burst > 0)
    fmt::print("  burst        {} pass an idle link at once\n", format_bytes(fit.protocol.burst));
  fmt::print("  overheads    {} to send, {} to receive\n",
             format_seconds(fit.protocol.send_overhead.at(0) + fit.protocol.send_tail),
             format_seconds(fit.protocol.recv_overhead.at(0)));
  fmt::print("  eager limit  {}\n",
             measured.eager_limit < 0 ? "none" : fmt::format("{} bytes", measured.eager_limit));
  constexpr const char* drivers[] = {"moves by itself", "moves while its receiver is in MPI",
                                     "moves while both ranks are in MPI"};
  if (fit.driver) fmt::print("  rendezvous   {}\n", drivers[static_cast<int>(*fit.driver)]);
  fmt::print("  fit          median error {:.1f}% on ping-pong, {:.1f}% on exchange; noise {:.1f}%\n",
             100 * comparison.ping_pong.median_error, 100 * comparison.exchange.median_error,
             100 * noise_of(measured));
}

std::vector<std::string> warnings_of(const Calibration& result) {
  std::vector<std::string> warnings;
  for (const std::string& doubt : result.doubts)
    warnings.push_back("the machine was too noisy to trust: " + doubt + "; calibrate again when it is idle");
  if (!result.network)
    warnings.emplace_back(
        "all ranks ran on one node, so the platform has one node; to measure a network, have "
        "the launcher place ranks on two nodes or more");
  if (!result.host)
    warnings.emplace_back("no node had two ranks, so the figures for messages within a node are assumed");
  return warnings;
}

void refuse_options(const Arguments& arguments, std::initializer_list<const char*> names, const char* cause) {
  for (const char* name : names)
    if (arguments.has(name)) throw InputError(fmt::format("{} {}", name, cause));
}

void refuse_standard_output(const Output& platform) {
  if (platform.is_standard_output())
    throw InputError("--output must be a file, since the summary goes to standard output");
}

KnownFacts read_known_facts(const Arguments& arguments) {
  constexpr int64_t most_cards = 1024;
  KnownFacts known{arguments.integer("--cores", 1, max_threads), arguments.integer("--cards", 1, most_cards),
                   arguments.positive("--memory-bandwidth", parse_bandwidth)};
  if (arguments.has("--transport"))
    known.transport = static_cast<Transport>(
        std::ranges::find(transport_names, arguments.text("--transport")) - transport_names);
  return known;
}

int fit_to_files(const Arguments& arguments) {
  if (!arguments.launcher.empty())
    throw InputError("--from and a launcher are two ways to calibrate; give only one");
  refuse_options(arguments, {"--plot", "--seconds", "--mpi"},
                 "is for a benchmark that runs now, and not for --from");
  std::vector<Input> inputs;
  std::vector<PublishedTable> tables;
  for (bool within_node : {false, true}) {
    for (const std::string& path : arguments.all(within_node ? "--within-node" : "--from")) {
      inputs.push_back({"benchmark output", path});
      // A pattern after --from may have named it too.
      if (within_node) std::erase_if(tables, [&](const PublishedTable& table) { return table.file == path; });
      for (PublishedTable& table : parse_published(read_text_file(path), path)) {
        table.within_node = within_node;
        tables.push_back(std::move(table));
      }
    }
  }
  Output platform(arguments.text("--output"), platform_kind, inputs);
  refuse_standard_output(platform);
  PublishedFit fit = fit_published(std::move(tables), read_known_facts(arguments));
  platform.write(
      platform_xml(fit, arguments.integer("--nodes", 2, max_hosts).value_or(default_nodes_of_a_fit)));
  platform.commit();

  if (!fit.unused.empty())
    print_warnings(
        {fmt::format("{} only collectives or other benchmarks that the fit does not use, such as {}",
                     counted(fit.unused.size(), "file has", "files have"), fit.unused[0])});
  for (auto [heading, lines] : {std::pair("Found", &fit.found), {"Assumed", &fit.assumed}}) {
    if (!lines->empty()) fmt::print("{}\n", styled(stdout, Style::bold, heading));
    for (const std::string& line : *lines) fmt::print("  {}\n", line);
  }
  fmt::print("Wrote {}\n", platform.path());
  return 0;
}

int run(const Arguments& arguments) {
  if (arguments.has("--from") || arguments.has("--within-node")) return fit_to_files(arguments);
  if (arguments.launcher.empty())
    throw InputError("the launcher is missing: end the command with '-- mpirun -n 2', or give --from");
  refuse_options(arguments, {"--cores", "--cards", "--memory-bandwidth", "--transport"}, "needs --from");
  Output platform(arguments.text("--output"), platform_kind);
  refuse_standard_output(platform);
  Output plot(arguments.text("--plot", fs::path(platform.path()).replace_extension(".svg")),
              calibration_plot_kind);
  int64_t seconds = arguments.integer("--seconds", 1, 3600).value_or(default_seconds);
  std::optional<int64_t> nodes = arguments.integer("--nodes", 2, max_hosts);

  std::vector<std::string> command = arguments.launcher;
  command.insert(command.end(), {find_probe(), std::to_string(seconds)});
  if (arguments.has("--mpi")) command.push_back(arguments.text("--mpi"));
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "Measuring for about {} s\n", seconds);
  Calibration result = calibrate(parse_measurements(run_launcher(command)));
  const Measurements& measured = result.measured;
  platform.write(platform_xml(result, nodes.value_or(std::max<int64_t>(default_nodes, measured.nodes))));
  std::vector<Comparison> comparisons;
  platform.fill([&](const std::string& place) { comparisons = compare(measured, place); });
  plot.write(calibration_as_svg(comparisons));
  platform.commit();
  plot.commit();

  print_warnings(warnings_of(result));
  if (result.host) print_path(comparisons.front(), *measured.host, *result.host);
  if (result.network) print_path(comparisons.back(), *measured.network, *result.network);
  fmt::print("The first message takes {} longer.\n", format_seconds(measured.connect_time));
  fmt::print(
      "Each node has {} cores{}, at {:.3g} counted operations a second and a jitter of {:.1f}%.\nWrote {} "
      "and {}\n",
      measured.cores, result.network && measured.one_machine ? ", which all nodes share" : "",
      measured.work_rate, 100 * measured.jitter, platform.path(), plot.path());
  return 0;
}

Command define() {
  return {
      .name = "calibrate",
      .summary = "Measure a machine, and write its platform file",
      .description =
          "Runs an MPI benchmark through your launcher. It measures latency, bandwidth, overheads and the "
          "eager limit by message size, and whether directions and pairs share a link. Two ranks on a node "
          "measure the path within nodes, two nodes the network, and four nodes whether pairs share it.\n"
          "With --from it runs nothing, and fits the platform to saved output of the OSU and Intel MPI "
          "benchmarks.",
      .examples =
          {"ti calibrate -o node.xml -- mpirun -n 2",
           "ti calibrate -o cluster.xml -- mpirun -n 8 --map-by ppr:2:node",
           "ti calibrate --from osu_latency.out osu_bw.out osu_mbw_mr.out --cores 128 -o cluster.xml"},
      .options =
          {{.names = "-o,--output", .value = "FILE", .help = "The platform file to write", .required = true},
           {.names = "--from",
            .value = "FILE",
            .help = "Saved output of the OSU or Intel MPI benchmarks",
            .repeatable = true,
            .takes_several = true},
           {.names = "--within-node",
            .value = "FILE",
            .help = "The same, from runs on one node",
            .repeatable = true,
            .takes_several = true},
           {"--cores", "N", "With --from: the cores of a node, and so its default number of ranks"},
           {"--cards", "N", "With --from: the network cards of a node, of which one message uses one"},
           {"--memory-bandwidth", "RATE", "With --from: a node's memory bandwidth, as STREAM measures it"},
           {"--transport",
            "NAME",
            "With --from: what carries the messages (default: told from the latency)",
            {std::begin(transport_names), std::end(transport_names)}},
           {"--plot", "FILE", "The plot of the fit (default: the platform's name, with .svg)"},
           {"--seconds", "N", "About how long to measure (default: 30)"},
           {"--nodes", "N",
            "How many nodes the platform gets, if it has a network (default: 1024; 16384 with --from)"},
           {"--mpi",
            "NAME",
            "The launcher's MPI library (default: told from its environment)",
            {"openmpi", "mpich"}}},
      .launcher = "mpirun -n 2",
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::calibrate_command
