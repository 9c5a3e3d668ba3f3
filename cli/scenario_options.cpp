#include "cli/scenario_options.h"

#include "replay/collectives/profile.h"
#include "replay/config/values.h"
#include "support/units.h"

namespace ti::cli {
namespace {

double parse_whole_bytes(std::string_view text) { return static_cast<double>(config::parse_size(text)); }

LogGpOverrides read_loggp(const Arguments& arguments, Model model) {
  for (const char* name : {"--loggp-latency", "--loggp-overhead", "--loggp-gap", "--loggp-gap-per-byte"})
    if (arguments.has(name) && model != Model::loggp)
      throw InputError(std::string(name) + " needs --model loggp");
  return {arguments.parsed("--loggp-latency", parse_seconds),
          arguments.parsed("--loggp-overhead", parse_seconds), arguments.parsed("--loggp-gap", parse_seconds),
          arguments.parsed("--loggp-gap-per-byte", parse_seconds)};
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
      {"--cpu-speedup", "X", "Compute runs this many times as fast"},
      {"--recorded-speed", "FLOPS",
       "The recording machine's speed in the platform's units, so that compute scales with host speeds"},
      {"--compute",
       "KIND",
       "Replay the measured time (default), or the work that the compiler counted",
       {"time", "work"}},
      {"--work-rate", "N", "Counted operations a second on one core, for --compute work"},
      {"--phase", "LEVEL", "Time only what runs at this MPI_Pcontrol level"},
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
  options.eager_limit = arguments.parsed("--eager-limit", parse_whole_bytes);
  options.cpu_speedup = arguments.positive("--cpu-speedup", parse_number).value_or(1);
  options.recorded_speed = arguments.positive("--recorded-speed", parse_speed);
  options.counted_work = arguments.text("--compute") == "work";
  options.work_rate = arguments.positive("--work-rate", parse_number);
  options.phase = arguments.integer("--phase", INT32_MIN, INT32_MAX);
  if (options.work_rate && !options.counted_work) throw InputError("--work-rate needs --compute work");
  for (const char* name : {"--platform", "--hostfile"})
    if (arguments.has(name) && arguments.text(name).empty())
      throw InputError(std::string(name) + " is empty");
  return options;
}

int read_threads(const Arguments& arguments, int fallback) {
  constexpr int most_threads = 1024;
  return static_cast<int>(arguments.integer("--threads", 1, most_threads).value_or(fallback));
}

}  // namespace ti::cli
