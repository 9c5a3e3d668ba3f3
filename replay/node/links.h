// The way of a message that stays within a host, as links that join the platform's own.
//
// A real library copies such a message through shared memory, and never hands it to the card. One core does
// the copying, so all that a rank receives from its host shares that core. All the host's copies and
// reductions share its memory.
#pragma once

#include <vector>

#include "platform/network.h"
#include "replay/settings.h"

namespace ti::node {

struct Links {
  static constexpr LinkId none = UINT32_MAX;

  // Empty if no host has these links. A host with one rank has none, nor has one whose platform says itself
  // what its messages share.
  std::vector<LinkId> memory_of_host;
  std::vector<LinkId> core_of_rank;

  LinkId memory(HostId host) const { return host < memory_of_host.size() ? memory_of_host[host] : none; }
};

// Takes the routes within hosts off the cards, and leads them through memory.
Links add_links(Network& network, const std::vector<HostId>& host_of_rank, const Settings& settings);

}  // namespace ti::node
