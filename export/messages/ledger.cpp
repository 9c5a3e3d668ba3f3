#include "export/messages/ledger.h"

#include <algorithm>

namespace ti::messages {
namespace {

// Leaves room above for the tags of other channels.
constexpr int32_t max_kept_tag = 1 << 30;

bool keeps_tag(const Channel& channel) {
  bool plain = channel.comm == Communicator::world_id && channel.use == Channel::Use::user;
  return plain && channel.tag >= 0 && channel.tag <= max_kept_tag;
}

}  // namespace

void Ledger::note_channel(const Channel& channel) {
  if (keeps_tag(channel))
    first_extra_tag_ = std::max(first_extra_tag_, channel.tag + 1);
  else
    channels_.try_emplace(channel, static_cast<int32_t>(channels_.size()));
}

void Ledger::note_send(Rank source, const Channel& channel, const Side& side) {
  std::vector<Run>& runs = sends_[{side.peer, source, channel}].runs;
  if (runs.empty() || runs.back().count != side.count || runs.back().type != side.type)
    runs.push_back({side.count, side.type, 0});
  ++runs.back().messages;
}

int32_t Ledger::tag_of(const Channel& channel) const {
  return keeps_tag(channel) ? channel.tag : first_extra_tag_ + channels_.at(channel);
}

std::optional<Side> Ledger::take_send(Rank destination, const Channel& channel, const Side& side) {
  auto found = sends_.find({destination, side.peer, channel});
  if (found == sends_.end()) return std::nullopt;
  Queue& queue = found->second;
  Run& run = queue.runs[queue.taken];
  Side sent{side.peer, side.tag, run.count, run.type};
  if (--run.messages == 0 && ++queue.taken == queue.runs.size()) sends_.erase(found);
  return sent;
}

std::vector<uint64_t> Ledger::windows_visited(Rank target) const {
  std::vector<uint64_t> windows;
  for (auto it = visits.lower_bound({target, 0, 0}); it != visits.lower_bound({target + 1, 0, 0}); ++it)
    if (auto [rank, window, fences] = it->first; fences == 0) windows.push_back(window);
  return windows;
}

uint64_t Ledger::unreceived() const {
  uint64_t count = 0;
  for (const auto& [key, queue] : sends_)
    if (!wildcard_receivers.contains(std::get<0>(key)))
      for (const Run& run : queue.runs) count += run.messages;
  return count;
}

}  // namespace ti::messages
