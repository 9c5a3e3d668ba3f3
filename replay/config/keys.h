// Every key that --cfg and <config> accept.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/config/config.h"

namespace ti::config {

// What a key acts on.
struct Target {
  Configuration& result;
  bool follows_simgrid = false;   // The profile is SimGrid's.
  bool constant_factors = false;  // The network model is not SMPI.
  bool on_command_line = false;
  std::string ignored_because;  // Set by a key whose value has no effect, though a user would expect one.
};

struct Key {
  std::string name;
  std::function<void(std::string_view value, Target& target)> apply;  // Empty if it cannot change a result.
};

// Keys apply in the order of their addresses, so that a general one comes before its exceptions. Finds old
// spellings too. Throws InputError, with the nearest name.
const Key& find_key(std::string_view name);

}  // namespace ti::config
