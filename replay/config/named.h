// Common machines, by the name of their interconnect.
#pragma once

#include <optional>
#include <string>

#include "platform/builtin.h"

namespace ti::config {

// `latency` and `bandwidth` replace the machine's own. Throws InputError for an unknown name.
BuiltinCluster named_cluster(const std::string& name, std::optional<double> latency,
                             std::optional<double> bandwidth);

}  // namespace ti::config
