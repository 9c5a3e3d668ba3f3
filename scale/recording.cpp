#include "scale/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <numeric>
#include <set>
#include <unordered_map>

#include "trace/named_site.h"
#include "trace/text/forms.h"

namespace ti::scale {
namespace {

std::string without_folders(const std::string& file) { return std::filesystem::path(file).filename(); }

Site place_of(const Site* site, std::string_view call) {
  Site place = site != nullptr ? *site : Site();
  place.call = call;
  place.file = without_folders(place.file);
  for (Frame& caller : place.callers) caller.file = without_folders(caller.file);
  return place;
}

NamedSite to_name(const Site* site, std::string_view call) {
  if (site == nullptr) return {std::string(call)};
  return {std::string(call), site->file, site->line, site->function, site->callers};
}

bool is_uneven_alltoall(const Action& action) {
  return action.kind == Kind::collective &&
         (action.collective == Collective::alltoallv || action.collective == Collective::alltoallw);
}

double mean_of(const std::vector<int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0) /
         std::max(1.0, static_cast<double>(counts.size()));
}

// Neighbourhood collectives pair up among themselves.
constexpr int32_t neighbour_tag = -2;

class RankLoader {
 public:
  RankLoader(Recording& recording, Sites& sites, std::unordered_map<uint64_t, uint32_t>& forms, Rank rank)
      : recording_(recording), sites_(sites), forms_(forms), rank_(rank), out_(recording.ranks[rank]) {}

  void add(Action action) {
    if (action.kind == Kind::compute) return add_compute(action);
    if (action.kind == Kind::sleep) effort_.sleep += action.seconds;
    if (action.kind == Kind::sleep || action.kind == Kind::poll || action.kind == Kind::test_key) return;
    site_ = sites_.id_of(action, recording_.rank_count());
    if (action.comm != nullptr && seen_.insert(action.comm).second) out_.communicators.push_back(action.comm);
    note_grid(action);
    add_requests(action);
    add_legs(action);
    action.site = sites_[site_].site;
    action.lists = nullptr;
    action.line = 0;
    auto [form, is_new] = forms_.try_emplace(exact_hash(action), recording_.forms.size());
    if (is_new) recording_.forms.push_back(action);
    out_.calls.push_back({site_, form->second, static_cast<uint32_t>(out_.legs.size()),
                          static_cast<uint32_t>(out_.completions.size()), std::exchange(effort_, {}),
                          std::exchange(work_site_, nullptr)});
  }

 private:
  struct Request {
    SiteId site;
    int32_t number;
    RequestKey key;
  };

  void add_compute(const Action& action) {
    bool is_flops = recording_.trace->info().compute_unit == ComputeUnit::flops;
    double timed = is_flops           ? 0
                   : action.work == 0 ? action.amount
                                      : std::min(action.uncounted, action.amount);
    if (action.site != nullptr && action.amount >= effort_.counted) work_site_ = action.site;
    effort_.timed += timed;
    effort_.counted += action.amount - timed;
    effort_.work += is_flops ? action.amount : static_cast<double>(action.work);
  }

  void note_grid(const Action& action) {
    if (action.kind != Kind::create || action.lists == nullptr || recording_.cartesian) return;
    const Lists& lists = *action.lists;
    std::optional<Grid> grid = grid_from(lists.extents);
    if (!grid || grid->ranks() != recording_.rank_count() || std::ssize(lists.periods) != grid->dimensions)
      return;
    recording_.cartesian = grid;
    for (int64_t is_periodic : lists.periods)
      recording_.cartesian_periods = recording_.cartesian_periods << 1 | (is_periodic != 0 ? 1 : 0);
  }

  Rank in_world(const Action& action, Rank peer) const {
    return peer >= 0 && action.comm != nullptr ? action.comm->world_peer(rank_, peer) : peer;
  }

  template <class Matches>
  void complete_oldest(Matches matches) {
    auto found = std::ranges::find_if(pending_, matches);
    if (found == pending_.end()) return;
    auto age = std::ranges::count(pending_.begin(), found, found->site, &Request::site);
    out_.completions.push_back({found->site, static_cast<uint32_t>(age)});
    pending_.erase(found);
  }

  void add_requests(Action& action) {
    size_t first = out_.completions.size();
    auto by_number = [&](int32_t number) {
      complete_oldest([&](const Request& request) { return request.number == number; });
    };
    auto by_key = [&](RequestKey key) {
      complete_oldest([&](const Request& request) { return request.key == key; });
    };
    if (posts_request(action)) {
      RequestKey key = action.kind == Kind::send
                           ? RequestKey{rank_, in_world(action, action.send.peer), action.send.tag}
                           : RequestKey{in_world(action, action.recv.peer), rank_, action.recv.tag};
      pending_.push_back({site_, action.request, key});
    } else if (action.kind == Kind::wait_key) {
      by_key(action.has(flag::newest) && !pending_.empty()
                 ? pending_.back().key
                 : RequestKey{action.recv.peer, action.send.peer, action.send.tag});
    } else if (action.kind == Kind::wait_all && action.lists == nullptr) {
      while (!pending_.empty()) by_number(pending_.front().number);
    } else if (action.kind != Kind::wait && action.kind != Kind::wait_all && action.kind != Kind::release) {
      return;
    } else if (action.lists == nullptr) {
      by_number(action.request);
    } else {
      std::ranges::for_each(action.lists->keys, by_key);
      std::ranges::for_each(action.lists->requests, by_number);
    }
    for (Completion& completion : std::span(out_.completions).subspan(first))
      completion.is_last = std::ranges::find(pending_, completion.site, &Request::site) == pending_.end();
    action.request = no_request;
    if (action.kind != Kind::wait_key && action.kind != Kind::wait_all) return;
    // Its text stays the name of the call.
    if (sites_[site_].site == nullptr)
      sites_[site_].site = sites_.definitions.intern(Site{std::string(call_name(action))});
    action = {.kind = Kind::wait};
  }

  // A derived type may be as large as the message, so sizes are counted in its elements instead.
  const Datatype* element_of(const Datatype* type) const {
    if (type->code != derived_code) return type->size > 0 ? type : &byte_type;
    const Datatype* basic = type->signature.size() == 1 ? simgrid_datatype(type->signature[0].code) : nullptr;
    if (basic != nullptr && basic->size > 0 && type->size % basic->size == 0) return basic;
    return sites_.definitions.intern(Datatype{derived_code, std::gcd<int64_t>(type->size, 8)});
  }

  void add_leg(const Action& action, Role role, const Side& side, double count, bool is_paired) {
    Rank peer = action.has(flag::cancelled) ? proc_null : in_world(action, side.peer);
    out_.legs.push_back({.end = end_of(site_, role),
                         .peer = peer,
                         .tag = side.tag,
                         .bytes = std::max(count, 0.0) * static_cast<double>(side.type->size),
                         .unit = static_cast<uint32_t>(element_of(side.type)->size),
                         .is_wildcard = role == Role::receive && action.has(flag::any_source),
                         .is_paired = is_paired && peer != proc_null});
  }

  void add_side(const Action& action, Role role, const Side& side, bool is_paired) {
    add_leg(action, role, side, static_cast<double>(side.count), is_paired);
  }

  void add_neighbours(const Action& action, Role role, const Side& side, const std::vector<int64_t>& counts,
                      const std::vector<Rank>& peers) {
    for (Rank i = 0; i < std::ssize(counts); ++i)
      if (!peers.empty() || counts[i] != 0)
        add_side(action, role, {peers.empty() ? i : peers[i], neighbour_tag, counts[i], side.type}, true);
  }

  void add_collective(Action& action, const Lists& lists) {
    using enum Collective;
    Collective kind = action.collective;
    if (kind == neighbor || sites_[site_].is_sparse) {
      add_side(action, Role::member, {}, false);
      add_neighbours(action, Role::send, action.send, lists.send_counts, lists.destinations);
      return add_neighbours(action, Role::receive, action.recv, lists.recv_counts, lists.sources);
    }
    bool receives =
        kind == scatter || kind == scatterv || kind == reduce_scatter || kind == reduce_scatter_block;
    Side side = receives ? action.recv : action.send;
    side.peer = text::has_root(kind) ? action.root : proc_null;
    double count = is_uneven_alltoall(action) ? mean_of(lists.send_counts)
                   : kind == reduce_scatter   ? mean_of(lists.recv_counts)
                                              : static_cast<double>(side.count);
    add_leg(action, Role::member, side, count, false);
    action.send.type = action.recv.type = side.type;
  }

  void add_legs(Action& action) {
    static const Lists no_lists;
    const Lists& lists = action.lists != nullptr ? *action.lists : no_lists;
    Kind kind = action.kind;
    size_t first = out_.legs.size();
    if (kind == Kind::send || kind == Kind::sendrecv) add_side(action, Role::send, action.send, true);
    if (kind == Kind::recv || kind == Kind::sendrecv || kind == Kind::probe)
      add_side(action, Role::receive, action.recv, kind != Kind::probe);
    if (kind == Kind::collective) add_collective(action, lists);
    if (kind == Kind::rma) {
      if (action.rma == Rma::get) action.send = {action.send.peer, 0, action.recv.count, action.recv.type};
      add_side(action, Role::send, action.send, false);
      action.recv.type = action.send.type;
    }
    if (kind == Kind::epoch) {
      if (action.send.peer >= 0) add_side(action, Role::send, action.send, false);
      for (Rank peer : lists.destinations) add_side(action, Role::send, {peer}, false);
      if (action.epoch == Epoch::fence) add_side(action, Role::member, {}, false);
    }
    if (out_.legs.size() == first) return;
    action.send = {.type = element_of(action.send.type)};
    action.recv = {.type = element_of(action.recv.type)};
    action.received = unknown_size;
    action.flags &= ~flag::truncated;
  }

  Recording& recording_;
  Sites& sites_;
  std::unordered_map<uint64_t, uint32_t>& forms_;
  Rank rank_;
  RankCalls& out_;
  SiteId site_ = 0;
  Effort effort_;
  const Site* work_site_ = nullptr;
  std::deque<Request> pending_;
  std::set<const Communicator*> seen_;
};

template <class Visit>
void for_each_leg(Recording& recording, Visit visit) {
  for (Rank rank = 0; rank < recording.rank_count(); ++rank) {
    RankCalls& own = recording.ranks[rank];
    uint32_t index = 0;
    for (const Call& call : own.calls)
      for (; index < call.legs_end; ++index) visit(rank, index, own.legs[index], recording.forms[call.form]);
  }
}

void pair_messages(Recording& recording) {
  struct Channel {
    std::vector<uint32_t> sends;
    size_t taken = 0;
  };
  std::unordered_map<uint64_t, Channel> channels;
  auto channel_of = [&](const Action& form, Rank from, Rank to, int32_t tag) -> Channel& {
    return channels[add_to_hash(add_to_hash(add_to_hash(add_to_hash(1, form.comm->id()), from), to), tag)];
  };
  for_each_leg(recording, [&](Rank rank, uint32_t index, const Leg& leg, const Action& form) {
    if (leg.role() == Role::send && leg.is_paired)
      channel_of(form, rank, leg.peer, leg.tag).sends.push_back(index);
  });
  for_each_leg(recording, [&](Rank rank, uint32_t index, Leg& leg, const Action& form) {
    if (leg.role() != Role::receive || leg.peer < 0) return;
    Channel& channel = channel_of(form, leg.peer, rank, leg.tag);
    if (channel.taken == channel.sends.size()) return;
    Leg& send = recording.ranks[leg.peer].legs[leg.partner = channel.sends[channel.taken]];
    leg.bytes = send.bytes;
    if (!leg.is_paired) return;
    ++channel.taken;
    send.partner = index;
    if (static_cast<int64_t>(send.bytes) % leg.unit == 0) send.unit = std::lcm(send.unit, leg.unit);
  });
}

// The members of one collective all get its mean size.
void pair_members(Recording& recording) {
  struct Meeting {
    uint32_t first = Leg::alone;
    double bytes = 0;
    uint32_t unit = 1;
  };
  std::map<const Communicator*, std::vector<Meeting>> meetings;
  auto for_each_member = [&](auto visit) {
    std::map<std::pair<Rank, const Communicator*>, size_t> held;
    for_each_leg(recording, [&](Rank rank, uint32_t index, Leg& leg, const Action& form) {
      if (leg.role() != Role::member) return;
      std::vector<Meeting>& all = meetings[form.comm];
      size_t number = held[{rank, form.comm}]++;
      if (number == all.size()) all.emplace_back();
      if (rank == form.comm->member(0)) all[number].first = index;
      visit(leg, all[number], form.comm->size());
    });
  };
  for_each_member([](const Leg& leg, Meeting& meeting, Rank) {
    meeting.bytes += leg.bytes;
    meeting.unit = std::lcm(meeting.unit, leg.unit);
  });
  for_each_member([](Leg& leg, const Meeting& meeting, Rank members) {
    leg.partner = meeting.first;
    leg.bytes = meeting.bytes / members;
    leg.unit = meeting.unit;
  });
}

}  // namespace

SiteId Sites::id_of(const Action& action, Rank ranks) {
  // Without a place, these are all that tells calls apart. With one, a helper may serve several groups.
  uint32_t variant = action.comm != nullptr && action.comm->size() < ranks ? 1 : 0;
  for (auto code : {uint8_t(action.kind), uint8_t(action.collective), uint8_t(action.epoch)})
    variant = variant << 8 | code;
  variant = variant << 1 | (action.has(flag::nonblocking) ? 1 : 0);
  auto [known, is_new] = by_address_.try_emplace({action.site, variant});
  if (!is_new) return known->second;
  Site place = place_of(action.site, call_name(action));
  known->second = by_place_.try_emplace({place, variant}, size()).first->second;
  if (known->second == size())
    entries_.push_back({action.site != nullptr ? definitions.intern(*action.site) : nullptr,
                        std::string(call_name(action)), action.kind});
  return known->second;
}

void Sites::name_all() {
  std::vector<NamedSite> named;
  for (const Entry& entry : entries_) named.push_back(to_name(entry.site, entry.name));
  choose_leads(named);
  for (SiteId id = 0; id < size(); ++id) {
    Entry& entry = entries_[id];
    entry.name = names_[place_of(entry.site, entry.name)] = named[id].brief();
  }
}

std::string Sites::name_of(const Action& action) const {
  auto name = names_.find(place_of(action.site, call_name(action)));
  return name != names_.end() ? name->second : to_name(action.site, call_name(action)).brief();
}

const Leg* Recording::partner_of(const Leg& leg, const Action& form) const {
  if (leg.partner == Leg::alone) return nullptr;
  return &ranks[leg.role() == Role::member ? form.comm->member(0) : leg.peer].legs[leg.partner];
}

bool posts_request(const Action& action) {
  return action.has(flag::nonblocking) && action.kind != Kind::wait;
}

void find_sparse_sites(const Trace& trace, Sites& sites) {
  constexpr double mostly = 0.6;
  std::map<SiteId, double> surplus;
  Warnings repeated_later;
  std::unique_ptr<Reader> reader = trace.read_all(repeated_later);
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    while (reader->next(rank, action))
      if (is_uneven_alltoall(action))
        for (double& sum = surplus[sites.id_of(action, trace.info().ranks)];
             int64_t count : action.lists->send_counts)
          sum += (count != 0 ? 1 : 0) - mostly;
  for (auto [site, sum] : surplus) sites[site].is_sparse = sum < 0;
}

void load(Recording& recording, Sites& sites, Warnings& warnings) {
  recording.ranks.resize(recording.rank_count());
  std::unordered_map<uint64_t, uint32_t> forms;
  std::unique_ptr<Reader> reader = recording.trace->read_all(warnings);
  Action action;
  for (Rank rank = 0; rank < recording.rank_count(); ++rank) {
    RankLoader loader(recording, sites, forms, rank);
    while (reader->next(rank, action)) loader.add(action);
  }
  pair_messages(recording);
  pair_members(recording);
}

}  // namespace ti::scale
