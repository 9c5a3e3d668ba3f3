#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "analysis/calibration/calibration.h"
#include "analysis/calibration/comparison.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "export/report/plots.h"
#include "platform/limits.h"
#include "support/output.h"
#include "support/units.h"
#include "toolchain/install.h"

namespace ti::cli::calibrate_command {
namespace {

using namespace calibration;
namespace fs = std::filesystem;

constexpr int64_t default_seconds = 30;
constexpr int64_t default_nodes = 1024;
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

int run(const Arguments& arguments) {
  if (arguments.launcher.empty())
    throw InputError("the launcher is missing: end the command with '-- mpirun -n 2'");
  Output platform(arguments.text("--output"), platform_kind);
  if (platform.is_standard_output())
    throw InputError("--output must be a file, since the summary goes to standard output");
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
          "measure the path within nodes, two nodes the network, and four nodes whether pairs share it.",
      .examples = {"ti calibrate -o node.xml -- mpirun -n 2",
                   "ti calibrate -o cluster.xml -- mpirun -n 8 --map-by ppr:2:node"},
      .options =
          {{.names = "-o,--output", .value = "FILE", .help = "The platform file to write", .required = true},
           {"--plot", "FILE", "The plot of the fit (default: the platform's name, with .svg)"},
           {"--seconds", "N", "About how long to measure (default: 30)"},
           {"--nodes", "N", "How many nodes the platform gets, if a network was measured (default: 1024)"},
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
