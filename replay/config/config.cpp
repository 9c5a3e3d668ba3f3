#include "replay/config/config.h"

#include <fmt/core.h>

#include <map>

#include "replay/config/keys.h"
#include "replay/config/values.h"
#include "support/error.h"
#include "support/text.h"

namespace ti {
namespace {

// Runs `work`, and says in its errors which option was at fault.
template <typename Work>
void explained(const Property& option, Work work) {
  try {
    work();
  } catch (const InputError& error) {
    std::string cause = option.key + ": " + error.what();
    throw option.file.empty() ? InputError("--cfg " + cause) : InputError(option.file, option.line, cause);
  }
}

// As in SimGrid, one argument may hold several options, with spaces or commas between them.
void parse_argument(std::string_view argument, std::vector<Property>& options) {
  size_t first = options.size();
  for (std::string_view part : split(argument, ' ')) {
    for (std::string_view word : split(part, ',')) {
      size_t colon = word.find(':');
      if (word.empty()) continue;
      if (colon != std::string_view::npos && std::isalpha(static_cast<unsigned char>(word[0])))
        options.push_back({std::string(word.substr(0, colon)), std::string(word.substr(colon + 1))});
      else if (options.size() > first && word.data() != part.data())
        options.back().value += "," + std::string(word);
      else
        throw InputError(fmt::format("--cfg: '{}' does not have the form KEY:VALUE", word));
    }
  }
}

std::vector<HostOverheads> read_host_overheads(const Platform& platform) {
  std::vector<HostOverheads> all;
  bool any = false;
  for (const std::vector<Property>& properties : platform.host_properties()) {
    HostOverheads& host = all.emplace_back();
    for (const Property& property : properties) {
      std::optional<SizeCosts>* costs = property.key == "smpi/os"    ? &host.send
                                        : property.key == "smpi/ois" ? &host.isend
                                        : property.key == "smpi/or"  ? &host.recv
                                                                     : nullptr;
      if (costs == nullptr) continue;
      explained(property, [&] { *costs = config::parse_costs(property.value); });
      any = true;
    }
  }
  if (!any) all.clear();
  return all;
}

std::string origin_of(const Property& option) {
  return option.file.empty() ? "--cfg" : fmt::format("{}:{}", option.file, option.line);
}

// SimGrid's name for the library whose choice of algorithms it imitates.
const Profile& select_profile(const Property& selector, const ProfileChoice& choice, Warnings& warnings) {
  std::string library = lower_case(trimmed(selector.value));
  if (library.empty() || library == "default") return choice.profile;
  const Profile* selected = library == "mpich"                          ? &mpich_profile
                            : library == "ompi" || library == "openmpi" ? &openmpi_profile
                                                                        : nullptr;
  if (choice.is_users) {
    if (selected != &choice.profile)
      warnings.add("smpi/coll-selector is ignored: --profile wins", origin_of(selector));
    return choice.profile;
  }
  if (selected == nullptr)
    throw InputError(fmt::format(
        "there is no profile of '{}'; choose the nearest with --profile mpich or --profile openmpi",
        library));
  warnings.add(fmt::format("smpi/coll-selector chooses the profile {}, with that library's protocols and "
                           "algorithms; --profile chooses another",
                           selected->name),
               origin_of(selector));
  return *selected;
}

}  // namespace

Configuration configure(const ProfileChoice& choice, const Platform& platform,
                        const std::vector<std::string>& cfg, Warnings& warnings) {
  std::vector<Property> options = platform.config();
  for (const std::string& argument : cfg) parse_argument(argument, options);
  // All of the platform's keys apply before any of the command line's, except for the network model, whose
  // defaults come first.
  std::map<std::pair<bool, const config::Key*>, const Property*> ordered;
  std::map<const config::Key*, const Property*> winners;
  for (const Property& option : options)
    explained(option, [&] { winners[&config::find_key(option.key)] = &option; });
  const config::Key* model = &config::find_key("network/model");
  for (auto [key, option] : winners) ordered[{option->file.empty() && key != model, key}] = option;

  const Profile* profile = &choice.profile;
  if (const Property* selector = winners[&config::find_key("smpi/coll-selector")])
    explained(*selector, [&] { profile = &select_profile(*selector, choice, warnings); });
  Configuration result{profile, profile->defaults()};
  use_transport(*profile, Transport::tcp, result.settings);
  config::Target target{result, profile == &simgrid_profile};
  for (auto [order, option] : ordered) {
    const config::Key& key = *order.second;
    if (!key.apply) continue;
    target.on_command_line = option->file.empty();
    target.ignored_because.clear();
    explained(*option, [&] { key.apply(trimmed(option->value), target); });
    if (!target.ignored_because.empty())
      warnings.add(fmt::format("{} is ignored: {}", key.name, target.ignored_because), origin_of(*option));
  }
  result.settings.host_overheads = read_host_overheads(platform);
  return result;
}

}  // namespace ti
