#include "analysis/check/rank_checks.h"

#include <fmt/core.h>

namespace ti::check {

void RankChecks::see(Rank rank, const Action& action) {
  switch (action.kind) {
    case Kind::failed:
      findings_.add(Fault::refused_call, Severity::error, {Call::of(rank, action)}, [&] {
        return Findings::Text{fmt::format("MPI refused {} on rank {}{}", call_name(action), rank,
                                          action.label != nullptr ? ": " + *action.label : "")};
      });
      break;
    case Kind::epoch: see_epoch(rank, action); break;
    case Kind::rma: see_one_sided(rank, action); break;
    case Kind::create: objects_[{rank, action.object, action.request}] = Call::of(rank, action); break;
    case Kind::destroy: objects_.erase({rank, action.object, action.request}); break;
    default: break;
  }
}

void RankChecks::see_epoch(Rank rank, const Action& action) {
  Window& window = windows_[{rank, action.comm->id()}];
  switch (action.epoch) {
    case Epoch::fence:
      window.fenced = !action.has(flag::closing);
      window.unfenced.reset();
      break;
    case Epoch::lock_shared:
    case Epoch::lock_exclusive: window.locked.insert(action.send.peer); break;
    case Epoch::unlock: window.locked.erase(action.send.peer); break;
    case Epoch::start:
      if (action.lists != nullptr)
        window.started = {action.lists->destinations.begin(), action.lists->destinations.end()};
      break;
    case Epoch::complete: window.started.clear(); break;
    default: break;
  }
}

void RankChecks::see_one_sided(Rank rank, const Action& action) {
  Rank target = action.send.peer;
  Window& window = windows_[{rank, action.comm->id()}];
  if (target == proc_null || window.locked.contains(target) || window.locked.contains(any_source) ||
      window.started.contains(target))
    return;
  if (window.fenced) {
    if (!window.unfenced) window.unfenced = Call::of(rank, action);
    return;
  }
  findings_.add(Fault::outside_epoch, Severity::error, {Call::of(rank, action)}, [&] {
    return Findings::Text{
        fmt::format("rank {} calls {} with no access epoch open to it", rank, describe(action, rank))};
  });
}

void RankChecks::finish(Rank rank) {
  auto first_window = windows_.lower_bound({rank, 0});
  auto end_window = windows_.lower_bound({rank + 1, 0});
  for (auto window = first_window; window != end_window; ++window) {
    const std::optional<Call>& call = window->second.unfenced;
    if (!call) continue;
    findings_.add(Fault::outside_epoch, Severity::error, {*call}, [&] {
      return Findings::Text{
          fmt::format("rank {} calls {} after the window's last MPI_Win_fence", rank, call->name)};
    });
  }
  windows_.erase(first_window, end_window);

  constexpr const char* names[] = {"communicator", "datatype", "window", "file"};
  auto first_object = objects_.lower_bound({rank, Object::communicator, no_request});
  auto end_object = objects_.lower_bound({rank + 1, Object::communicator, no_request});
  for (auto object = first_object; object != end_object; ++object) {
    findings_.add(Fault::leak, Severity::note, {object->second}, [&] {
      Object kind = std::get<Object>(object->first);
      return Findings::Text{fmt::format("the {} from {} is never {}", names[static_cast<int>(kind)],
                                        object->second.name, kind == Object::file ? "closed" : "freed")};
    });
  }
  objects_.erase(first_object, end_object);
}

}  // namespace ti::check
