// The attributes of hosts and clusters.
#pragma once

#include "platform/xml/element.h"
#include "platform/zones/cluster.h"

namespace ti::xml {

// From `speed`, `pstate` and `core`.
Host read_host(const Element& element);
// All of a <cluster> or a <cabinet> but its properties.
ClusterSpec read_cluster(const Element& element);

}  // namespace ti::xml
