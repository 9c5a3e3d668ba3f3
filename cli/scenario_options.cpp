#include "cli/scenario_options.h"

#include <fmt/ranges.h>

#include "analysis/main_phase.h"
#include "cli/trace_options.h"
#include "compute/estimate.h"
#include "replay/collectives/profile.h"
#include "replay/config/values.h"
#include "support/units.h"

namespace ti::cli {
namespace {

double parse_whole_bytes(std::string_view text) { return static_cast<double>(config::parse_size(text)); }

double parse_jitter(std::string_view text) {
  double share = text.ends_with('%') ? parse_percent(text) : parse_number(text);
  if (share < 0 || share >= 1) throw InputError("it must be at least 0% and below 100%, as in 2% or 0.02");
  return share;
}

ComputeSource read_compute_source(const Arguments& arguments) {
  std::string kind = arguments.text("--compute");
  return kind == "work"   ? ComputeSource::count
         : kind == "time" ? ComputeSource::clock
                          : ComputeSource::estimate;
}

template <typename Enum, size_t count>
std::optional<Enum> read_choice(const Arguments& arguments, const std::string& option,
                                const char* const (&names)[count]) {
  if (!arguments.has(option)) return std::nullopt;
  auto found = std::ranges::find(names, arguments.text(option));
  if (found == std::end(names))
    throw InputError(
        fmt::format("{}: '{}' is not one of {}", option, arguments.text(option), fmt::join(names, ", ")));
  return static_cast<Enum>(found - names);
}

// As "2" or "2:1".
double parse_taper(std::string_view text) {
  double taper = parse_number(text.ends_with(":1") ? text.substr(0, text.size() - 2) : text);
  if (taper < 1 || taper > 1e6) throw InputError("it must be from 1, for full bandwidth, to 1000000");
  return taper;
}

LogGpOverrides read_loggp(const Arguments& arguments, Model model) {
  for (const char* name : {"--loggp-latency", "--loggp-overhead", "--loggp-gap", "--loggp-gap-per-byte"})
    if (arguments.has(name) && model != Model::loggp)
      throw InputError(std::string(name) + " needs --model loggp");
  return {arguments.parsed("--loggp-latency", parse_seconds),
          arguments.parsed("--loggp-overhead", parse_seconds), arguments.parsed("--loggp-gap", parse_seconds),
          arguments.parsed("--loggp-gap-per-byte", parse_seconds)};
}

std::unique_ptr<Trace> open_with_compute(const Arguments& arguments, const std::string& path) {
  std::unique_ptr<Trace> trace = open_trace(arguments, path);
  ComputeSource source = read_compute_source(arguments);
  if (source == ComputeSource::clock || arguments.has("--work-rate")) return trace;
  std::string other = arguments.text("--rates-from");
  std::unique_ptr<Trace> rates = arguments.has("--rates-from") ? ti::open_trace(other) : nullptr;
  return estimate_compute(std::move(trace), {source == ComputeSource::count, rates.get(), other});
}

}  // namespace

std::vector<Option> scenario_options() {
  return {
      {"--platform", "FILE",
       "SimGrid platform XML, or a name such as infiniband-hdr (default: a built-in cluster)"},
      {"--hostfile", "FILE", "The host of each rank: one NAME or NAME:RANKS on each line"},
      {"--latency", "TIME", "From one node to another, such as 2us"},
      {"--bandwidth", "RATE", "From one node to another, such as 100Gbps"},
      {"--ranks-per-node", "N", "Place this many consecutive ranks on each node"},
      {"--placement", "NAME",
       "How ranks are dealt to the nodes: block (default), round-robin, scattered, or best for their "
       "traffic"},
      {"--topology", "NAME", "How the nodes are joined: flat (default), fat-tree, dragonfly or torus"},
      {"--taper", "X", "The topology's narrow links carry 1/X of their nodes' bandwidth"},
      {"--cpu-speedup", "X", "Compute runs this many times as fast"},
      {"--recorded-speed", "FLOPS",
       "The recording machine's speed in the platform's units, so that compute scales with host speeds"},
      {"--compute",
       "KIND",
       "The estimate from counts and clock (default), the raw measured time, or the raw counted work",
       {"estimate", "time", "work"}},
      {"--work-rate", "N", "Counted operations a second on one core, for --compute work (default: learned)"},
      {"--rates-from", "TRACE", "Take the speed of the code from another recording of the same program"},
      {"--jitter", "PERCENT",
       "Add noise of this standard deviation to each compute (default: the platform's)"},
      {"--jitter-seed", "N", "Draw other noise (default 1)"},
      {"--phase", "LEVEL", "Time only what runs at this MPI_Pcontrol level; or with main, the main loop"},
      {"--profile", "NAME",
       "The MPI library to imitate (default: the recorded one; simgrid for SimGrid's text)", profile_names()},
      {.names = "--algorithm",
       .value = "COLLECTIVE:NAME",
       .help = "Use this algorithm, such as allreduce:ring",
       .repeatable = true},
      {"--eager-limit", "SIZE", "The largest message that is sent without waiting for its receive"},
      {.names = "--cfg", .value = "KEY:VALUE", .help = "Set one of SimGrid's options", .repeatable = true},
      {"--model",
       "NAME",
       "The network model: flow (default) has contention, loggp is faster",
       {"flow", "loggp"}},
      {"--exact", "", "Take no shortcut, however long the replay then takes"},
      {"--loggp-latency", "TIME", "LogGP's L, in place of the platform's"},
      {"--loggp-overhead", "TIME", "LogGP's o"},
      {"--loggp-gap", "TIME", "LogGP's g"},
      {"--loggp-gap-per-byte", "TIME", "LogGP's G"},
  };
}

ScenarioOptions read_scenario_options(const Arguments& arguments) {
  ScenarioOptions options;
  options.platform = arguments.text("--platform");
  options.hostfile = arguments.text("--hostfile");
  options.cfg = arguments.all("--cfg");
  options.profile = arguments.text("--profile");
  options.algorithms = arguments.all("--algorithm");
  options.model = arguments.text("--model") == "loggp" ? Model::loggp : Model::flow;
  options.loggp = read_loggp(arguments, options.model);
  options.exact = arguments.has("--exact");
  options.latency = arguments.parsed("--latency", parse_seconds);
  options.bandwidth = arguments.positive("--bandwidth", parse_bandwidth);
  options.ranks_per_node = arguments.integer("--ranks-per-node", 1, max_ranks);
  options.placement = read_choice<Placement>(arguments, "--placement", placement_names);
  options.taper = arguments.parsed("--taper", parse_taper).value_or(1);
  options.topology = read_choice<Topology>(arguments, "--topology", topology_names)
                         .value_or(arguments.has("--taper") ? Topology::fat_tree : Topology::flat);
  options.eager_limit = arguments.parsed("--eager-limit", parse_whole_bytes);
  options.cpu_speedup = arguments.positive("--cpu-speedup", parse_number).value_or(1);
  options.recorded_speed = arguments.positive("--recorded-speed", parse_speed);
  options.compute = read_compute_source(arguments);
  options.jitter = arguments.parsed("--jitter", parse_jitter);
  options.jitter_seed = arguments.integer("--jitter-seed", 0, INT64_MAX).value_or(1);
  options.work_rate = arguments.positive("--work-rate", parse_number);
  options.phase = arguments.text("--phase") == "main"
                      ? main_phase
                      : arguments.integer("--phase", end_phase + 1, INT32_MAX);
  if (options.work_rate && options.compute != ComputeSource::count)
    throw InputError("--work-rate needs --compute work");
  if (arguments.has("--rates-from") && (options.work_rate || options.compute == ComputeSource::clock))
    throw InputError("--rates-from has no effect with --compute time, or with --work-rate");
  for (const char* name : {"--platform", "--hostfile"})
    if (arguments.has(name) && arguments.text(name).empty())
      throw InputError(std::string(name) + " is empty");
  return options;
}

double parse_percent(std::string_view text) {
  if (!text.ends_with('%')) throw InputError("'" + std::string(text) + "' is not a percentage, such as 5%");
  return parse_number(text.substr(0, text.size() - 1)) / 100;
}

std::unique_ptr<Trace> open_to_replay(const Arguments& arguments, const std::string& path) {
  std::unique_ptr<Trace> trace = open_with_compute(arguments, path);
  return arguments.text("--phase") == "main" ? with_main_phase(std::move(trace)) : std::move(trace);
}

int read_threads(const Arguments& arguments, int fallback) {
  constexpr int most_threads = 1024;
  return static_cast<int>(arguments.integer("--threads", 1, most_threads).value_or(fallback));
}

}  // namespace ti::cli
