#include "analysis/check/rank_checks.h"

#include <fmt/core.h>

namespace ti::check {

void RankChecks::see(Rank rank, const Action& action) {
  if (action.label != nullptr && action.comm != nullptr && action.kind != Kind::failed &&
      action.kind != Kind::unmodelled)
    findings_.add(Fault::invalid_argument, Severity::error, {Call::of(rank, action)}, [&] {
      return Findings::Text{fmt::format("in {} on rank {}, {}", call_name(action), rank, *action.label)};
    });
  switch (action.kind) {
    case Kind::init: inits_[rank] = Call::of(rank, action); break;
    case Kind::finalize: see_end(rank, action); break;
    case Kind::failed:
      explains_cut_off_ |= action.has(flag::unfinished);
      findings_.add(Fault::refused_call, Severity::error, {Call::of(rank, action)}, [&] {
        return Findings::Text{fmt::format("MPI refused {} on rank {}{}", call_name(action), rank,
                                          action.label != nullptr ? ": " + *action.label : "")};
      });
      break;
    case Kind::create: objects_[{rank, action.object, action.object_number}] = Call::of(rank, action); break;
    case Kind::destroy: objects_.erase({rank, action.object, action.object_number}); break;
    default: break;
  }
}

void RankChecks::see_end(Rank rank, const Action& action) {
  auto init = inits_.extract(rank);
  if (action.label == nullptr) return;
  explains_cut_off_ = true;
  findings_.add(
      Fault::missing_finalize, Severity::error, {init ? init.mapped() : Call::of(rank, action)}, [&] {
        return Findings::Text{fmt::format("rank {} starts MPI, and exits without MPI_Finalize", rank)};
      });
}

void RankChecks::finish(Rank rank) {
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
