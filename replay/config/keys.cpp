#include "replay/config/keys.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "replay/config/values.h"
#include "support/error.h"
#include "support/nearest.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::config {
namespace {

using Apply = decltype(Key::apply);
using Value = std::string_view;
using Names = std::map<std::string, std::string>;

// They concern how SimGrid runs, what it prints, energy, storage, or calls that no trace holds.
constexpr const char* harmless_keys =
    "bmf/max-iterations bmf/precision cmonkey/tell cpu/maxmin-selective-update cpu/optim disk/model "
    "disk/solver exception/cutpath help-nostop maxmin/precision network/maxmin-selective-update "
    "network/optim "
    "ns3/TcpModel ns3/seed path smpi/IB-penalty-factors smpi/auto-shared-malloc-thresh smpi/buffering "
    "smpi/cpu-threshold smpi/display-allocs smpi/display-timing smpi/errors-are-fatal smpi/hostfile "
    "smpi/iprobe-cpu-usage smpi/keep-temps smpi/list-leaks smpi/map smpi/np smpi/papi-events smpi/pedantic "
    "smpi/privatization smpi/privatize-libs smpi/replay smpi/shared-malloc smpi/shared-malloc-blocksize "
    "smpi/shared-malloc-hugepage smpi/tmpdir smpi/trace-call-location smpi/trace-call-use-absolute-path "
    "smpi/wtime storage/model";
constexpr std::string_view harmless_families[] = {"contexts/", "debug/",       "model-check",
                                                  "tracing",   "plugin/dvfs/", "viva/"};

const Names other_spellings = {{"clean-atexit", "debug/clean-atexit"},
                               {"network/tcp-gamma", "network/TCP-gamma"},
                               {"precision/timing", "surf/precision"},
                               {"precision/work-amount", "maxmin/precision"},
                               {"smpi/async-small-thres", "smpi/async-small-thresh"},
                               {"smpi/barrier-finalization", "smpi/finalization-barrier"},
                               {"smpi/privatize-global-variables", "smpi/privatization"},
                               {"smpi/running-power", "smpi/host-speed"},
                               {"smpi/send-is-detached-thres", "smpi/send-is-detached-thresh"},
                               {"smpi/use-shared-malloc", "smpi/shared-malloc"},
                               {"tcp-gamma", "network/TCP-gamma"},
                               {"verbose-exit", "debug/verbose-exit"},
                               {"workstation/model", "host/model"}};

std::string normalised(std::string_view name) {
  std::string spelled = lower_case(trimmed(name));
  std::ranges::replace(spelled, '_', '-');
  return spelled;
}

[[noreturn]] void refuse(Value value, const std::string& hint) {
  throw InputError(fmt::format("'{}' would change the result, and is not modelled; {}", value, hint));
}

Apply only(const std::vector<std::string>& harmless_values) {
  return [=](Value value, Target&) {
    if (std::ranges::count(harmless_values, trimmed(value)) == 0)
      refuse(value, harmless_values[0].empty() ? "leave it out" : "the default is " + harmless_values[0]);
  };
}

template <typename Field, typename Parse>
Apply set(Field Settings::* field, Parse parse) {
  return [=](Value value, Target& target) { target.result.settings.*field = parse(value); };
}

// SimGrid has one protocol for all messages.
template <typename Field, typename Parse>
Apply set_everywhere(Field Protocol::* field, Parse parse) {
  return [=](Value value, Target& target) {
    Settings& settings = target.result.settings;
    settings.network.*field = parse(value);
    if (settings.within_host) *settings.within_host.*field = settings.network.*field;
  };
}

template <typename Field, typename Parse>
Apply set_within_host(Field Protocol::* field, Parse parse) {
  return [=](Value value, Target& target) {
    Settings& settings = target.result.settings;
    if (!settings.within_host) settings.within_host = settings.network;
    *settings.within_host.*field = parse(value);
  };
}

// SimGrid ignores what a platform says under "ti/", so its profile must too.
Apply beyond_simgrid(const Apply& apply) {
  return [=](Value value, Target& target) {
    if (target.on_command_line || !target.follows_simgrid) apply(value, target);
  };
}

// smpirun passes these itself, and the command line wins.
Apply on_command_line(const Apply& apply, bool (*is_default)(Value)) {
  return [=](Value value, Target& target) {
    if (target.on_command_line)
      apply(value, target);
    else if (!is_default(value))
      target.ignored_because = "as in smpirun, only --cfg can change it";
  };
}

SizeFactors parse_bandwidth_factors(Value value) {
  SizeFactors factors = parse_factors(value);
  for (const SizeFactors::Step& step : factors.steps) above_zero(step.factor);
  return factors;
}

double parse_positive_bandwidth(Value value) { return above_zero(parse_bandwidth(value)); }

Apply for_smpi_model(const Apply& apply) {
  return [=](Value value, Target& target) {
    if (!target.constant_factors) apply(value, target);
  };
}

// Since SimGrid 3.33 these keys also take a table, in any model.
Apply for_other_models(const Apply& apply) {
  return [=](Value value, Target& target) {
    if (target.constant_factors || !target.follows_simgrid || value.find(':') != Value::npos)
      apply(value, target);
    else
      target.ignored_because = "SimGrid's SMPI model uses smpi/lat-factor and smpi/bw-factor instead";
  };
}

void set_network_model(Value value, Target& target) {
  if (value == "SMPI") return;
  if (value != "LV08" && value != "CM02" && value != "raw")
    refuse(value, "there are SMPI, LV08, CM02 and raw");
  bool corrected = value == "LV08";
  Settings& settings = target.result.settings;
  target.constant_factors = true;
  settings.weight_s = corrected ? 20537 : 0;
  set_everywhere(&Protocol::latency_factor, parse_factors)(corrected ? "13.01" : "1", target);
  set_everywhere(&Protocol::bandwidth_factor, parse_factors)(corrected ? "0.97" : "1", target);
  if (value == "raw") settings.tcp_gamma = settings.cross_traffic = 0;
}

void set_plugin(Value value, Target&) {
  for (Value plugin : split(value, ','))
    if (plugin.find("dvfs") != Value::npos || plugin.find("monkey") != Value::npos)
      refuse(plugin, "energy and load plugins are accepted");
}

// Only the platform's speeds relate a recording to it: a value in the file is about another recording.
void set_recorded_speed(Value value, Target& target) {
  if (target.on_command_line && value != "auto")
    target.result.recorded_speed = above_zero(parse_speed(value));
}

int32_t parse_count(Value value) {
  double count = parse_number(value);
  if (count < 1 || count > INT32_MAX || count != static_cast<int32_t>(count))
    throw InputError("it must be a whole number above zero");
  return static_cast<int32_t>(count);
}

double parse_cards(Value value) {
  double cards = parse_number(value);
  if (cards < 1) throw InputError("it must be at least 1");
  return cards;
}

double parse_efficiency(Value value) {
  double efficiency = parse_number(value);
  if (efficiency <= 0 || efficiency > 1) throw InputError("it must be above 0 and at most 1");
  return efficiency;
}

double parse_share(Value value) {
  double share = parse_number(value);
  if (share < 0 || share >= 1) throw InputError("it must be at least 0 and below 1");
  return share;
}

template <typename Enum>
Enum parse_name(Value value, std::span<const Value> names) {
  auto found = std::ranges::find(names, lower_case(value));
  if (found == names.end())
    throw InputError(fmt::format("'{}' is not one of {}", value, fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

Driver parse_driver(Value value) { return parse_name<Driver>(value, driver_names); }

void set_transport(Value value, Target& target) {
  use_transport(*target.result.profile, parse_name<Transport>(value, transport_names),
                target.result.settings);
}

// From messages a second.
double parse_gap(Value value) {
  return lower_case(value) == "unlimited" ? 0 : 1 / above_zero(parse_number(value));
}

// SimGrid's other algorithms are not ours, even where the names agree.
Apply pick_algorithm(const std::string& collective, const Names& same) {
  return [=](Value value, Target& target) {
    if (value.empty() || value == "default") return;
    auto ours = same.find(std::string(value));
    if (ours == same.end())
      refuse(value, "replace it with --cfg=smpi/" + collective + ":default, and see --algorithm");
    target.result.algorithms.push_back(collective + ":" + ours->second);
  };
}

void add_simgrid_keys(std::vector<Key>& keys) {
  Apply latency_factor = set_everywhere(&Protocol::latency_factor, parse_factors);
  Apply bandwidth_factor = set_everywhere(&Protocol::bandwidth_factor, parse_bandwidth_factors);
  const Names alltoalls = {{"basic_linear", "linear"}, {"pair", "exchange"}, {"bruck", "bruck"}};
  keys = {
      {"network/model", on_command_line(set_network_model, [](Value value) { return value == "SMPI"; })},
      {"ti/transport", set_transport},  // Before the limits that may replace its own.
      {"surf/precision", on_command_line(set(&Settings::precision, parse_seconds),
                                         [](Value value) { return parse_seconds(value) == 1e-9; })},
      {"network/weight-S", set(&Settings::weight_s, parse_bytes)},
      {"network/TCP-gamma", set(&Settings::tcp_gamma, parse_bytes)},
      {"network/crosstraffic",
       set(&Settings::cross_traffic, [](Value value) { return parse_switch(value) ? 0.05 : 0; })},
      {"network/loopback-bw",
       [](Value value, Target& to) {
         to.result.default_loopback.bandwidth = parse_positive_bandwidth(value);
       }},
      {"network/loopback-lat",
       [](Value value, Target& to) { to.result.default_loopback.latency = parse_seconds(value); }},
      {"smpi/lat-factor", for_smpi_model(latency_factor)},
      {"smpi/bw-factor", for_smpi_model(bandwidth_factor)},
      {"network/latency-factor", for_other_models(latency_factor)},
      {"network/bandwidth-factor", for_other_models(bandwidth_factor)},
      {"smpi/send-is-detached-thresh", set_everywhere(&Protocol::detached_below, parse_size)},
      {"smpi/async-small-thresh", set_everywhere(&Protocol::eager_below, parse_size)},
      {"smpi/os", set_everywhere(&Protocol::send_overhead, parse_costs)},
      {"smpi/ois", set_everywhere(&Protocol::isend_overhead, parse_costs)},
      {"smpi/or", set_everywhere(&Protocol::recv_overhead, parse_costs)},
      {"smpi/test", set(&Settings::test_seconds, parse_seconds)},
      {"smpi/iprobe", set(&Settings::iprobe_seconds, parse_seconds)},
      {"smpi/init", set(&Settings::init_seconds, parse_seconds)},
      {"smpi/grow-injected-times", set(&Settings::grow_injected_times, parse_switch)},
      {"smpi/simulate-computation", set(&Settings::simulate_computation, parse_switch)},
      {"smpi/finalization-barrier", set(&Settings::finalization_barrier, parse_switch)},
      {"smpi/host-speed", set_recorded_speed},
      {"smpi/coll-selector"},  // It chooses the profile, before any key applies.
      {"smpi/comp-adjustment-file", only({""})},
      {"smpi/barrier-collectives", only({"no", "off", "false", "0"})},
      {"network/sender-gap", only({"0", "0.0"})},
      {"network/solver", only({"maxmin"})},
      {"cpu/solver", only({"maxmin"})},
      {"host/solver", only({"fairbottleneck", "maxmin", "bmf"})},
      {"cpu/model", only({"Cas01"})},
      {"host/model", only({"default", "compound"})},
      {"maxmin/concurrency-limit", only({"-1"})},
      {"cmonkey/host", only({"-1"})},
      {"cmonkey/link", only({"-1"})},
      {"cmonkey/time", only({"-1"})},
      {"plugin", set_plugin},
  };
  for (std::string collective : {"allgather", "allgatherv", "allreduce", "alltoall", "alltoallv", "barrier",
                                 "bcast", "gather", "reduce", "reduce_scatter", "scatter"})
    keys.push_back(
        {"smpi/" + collective, pick_algorithm(collective, collective == "alltoall" ? alltoalls : Names())});
  for (Value name : split(harmless_keys, ' ')) keys.push_back({std::string(name)});
}

template <typename Field, typename Parse>
void add_protocol_key(std::vector<Key>& keys, const std::string& name, Field Protocol::* field, Parse parse) {
  keys.push_back({"ti/" + name, beyond_simgrid(set_everywhere(field, parse))});
  keys.push_back({"ti/host/" + name, beyond_simgrid(set_within_host(field, parse))});
}

void add_own_keys(std::vector<Key>& keys) {
  auto seconds_per_byte = [](Value value) { return 1 / parse_positive_bandwidth(value); };
  auto parse_positive = [](Value value) { return above_zero(parse_number(value)); };
  keys.insert(
      keys.end(),
      {{"ti/calibrated", set(&Settings::calibrated, parse_switch)},
       {"ti/published", set(&Settings::published, parse_switch)},
       {"ti/enough-cores", [](Value value, Target& to) { to.result.enough_cores = parse_switch(value); }},
       {"ti/noisy", [](Value value, Target& to) { to.result.noisy = parse_switch(value); }},
       {"ti/ranks-per-node", [](Value value, Target& to) { to.result.ranks_per_node = parse_count(value); }},
       {"ti/shared-cores", beyond_simgrid(set(&Settings::shared_cores, parse_count))},
       {"ti/waiting-holds-core", beyond_simgrid(set(&Settings::waiting_holds_core, parse_switch))},
       {"ti/ranks-keep-cores", beyond_simgrid(set(&Settings::ranks_keep_cores, parse_switch))},
       {"ti/crowded-overhead", beyond_simgrid(set(&Settings::crowded_overhead, parse_positive))},
       {"ti/crowded-efficiency", beyond_simgrid(set(&Settings::crowded_efficiency, parse_efficiency))},
       {"ti/ordered-messages", beyond_simgrid(set(&Settings::ordered_messages, parse_switch))},
       {"ti/memory-bandwidth", beyond_simgrid(set(&Settings::memory_bandwidth, parse_positive_bandwidth))},
       {"ti/memory-bandwidth-of-core",
        beyond_simgrid(set(&Settings::memory_bandwidth_of_core, parse_positive_bandwidth))},
       {"ti/cache-size", beyond_simgrid(set(&Settings::cache_bytes, parse_size))},
       {"ti/cards", beyond_simgrid(set(&Settings::cards, parse_cards))},
       {"ti/node-message-rate", beyond_simgrid(set(&Settings::message_gap, parse_gap))},
       {"ti/jitter", beyond_simgrid(set(&Settings::jitter, parse_share))},
       {"ti/work-rate", set(&Settings::work_rate, parse_positive)},
       {"ti/reduce-rate", beyond_simgrid(set(&Settings::reduce_seconds_per_byte, seconds_per_byte))},
       {"ti/copy-rate", beyond_simgrid(set(&Settings::copy_seconds_per_byte, seconds_per_byte))}});
  add_protocol_key(keys, "envelope", &Protocol::envelope, parse_size);
  add_protocol_key(keys, "burst", &Protocol::burst, parse_bytes);
  add_protocol_key(keys, "send-buffer", &Protocol::send_buffer, parse_bytes);
  add_protocol_key(keys, "receive-window", &Protocol::receive_window, parse_bytes);
  add_protocol_key(keys, "send-load", &Protocol::send_load, parse_share);
  add_protocol_key(keys, "one-queue", &Protocol::one_queue, parse_switch);
  add_protocol_key(keys, "send-tail", &Protocol::send_tail, parse_seconds);
  add_protocol_key(keys, "connect-time", &Protocol::connect_time, parse_seconds);
  add_protocol_key(keys, "lat-factor", &Protocol::latency_factor, parse_factors);
  add_protocol_key(keys, "bw-factor", &Protocol::bandwidth_factor, parse_bandwidth_factors);
  add_protocol_key(keys, "send-is-detached-thresh", &Protocol::detached_below, parse_size);
  add_protocol_key(keys, "async-small-thresh", &Protocol::eager_below, parse_size);
  add_protocol_key(keys, "isend-thresh", &Protocol::isend_eager_below, parse_size);
  add_protocol_key(keys, "progress", &Protocol::driver, parse_driver);
  add_protocol_key(keys, "rank-message-rate", &Protocol::send_gap, parse_gap);
  add_protocol_key(keys, "os", &Protocol::send_overhead, parse_costs);
  add_protocol_key(keys, "ois", &Protocol::isend_overhead, parse_costs);
  add_protocol_key(keys, "or", &Protocol::recv_overhead, parse_costs);
}

}  // namespace

const Key& find_key(std::string_view name) {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all;
    add_simgrid_keys(all);
    add_own_keys(all);
    all.push_back({"tracing"});
    return all;
  }();
  std::string wanted = normalised(name);
  if (auto current = other_spellings.find(wanted); current != other_spellings.end())
    wanted = normalised(current->second);
  for (const Key& key : keys)
    if (normalised(key.name) == wanted) return key;
  for (std::string_view family : harmless_families)
    if (wanted.starts_with(family)) return keys.back();
  std::vector<std::string> names;
  for (const Key& key : keys) names.push_back(key.name);
  throw InputError("unknown option" + did_you_mean(name.substr(0, 100), names));
}

}  // namespace ti::config
