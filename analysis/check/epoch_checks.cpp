#include "analysis/check/epoch_checks.h"

#include <fmt/core.h>

#include "semantics/lowering.h"

namespace ti::check {

void EpochChecks::see(Rank rank, const Action& action, const semantics::OpenEpochs& open) {
  Stretch& stretch = stretches_[rank][action.comm->id()];
  if (action.kind == Kind::rma) return see_transfer(rank, action, open, stretch);
  bool locks = action.epoch == Epoch::lock_shared || action.epoch == Epoch::lock_exclusive;
  if (locks && open.fenced && action.send.peer != proc_null) {
    if (stretch.transfer) return report_lock(Call::of(rank, action));
    if (!stretch.lock) stretch.lock = Call::of(rank, action);
  } else if (action.epoch == Epoch::fence) {
    if (stretch.lock && stretch.used_lock)
      windows_[action.comm->id()].locks_between_fences.try_emplace({rank, stretch.lock->site}, *stretch.lock);
    stretch = {};
  }
}

void EpochChecks::see_transfer(Rank rank, const Action& action, const semantics::OpenEpochs& open,
                               Stretch& stretch) {
  Rank target = semantics::world_peer(rank, action, action.send.peer);
  if (target == proc_null) return;
  if (open.names(target)) {
    stretch.used_lock |= !open.locked.empty();
  } else if (!open.fenced) {
    findings_.add(Fault::outside_epoch, Severity::error, {Call::of(rank, action)}, [&] {
      return Findings::Text{
          fmt::format("rank {} calls {} with no access epoch open to it", rank, describe(action, rank))};
    });
  } else if (!stretch.transfer) {
    stretch.transfer = Call::of(rank, action);
    windows_[action.comm->id()].has_fenced_transfers = true;
    if (stretch.lock) report_lock(*stretch.lock);
  }
}

void EpochChecks::report_lock(const Call& lock) {
  findings_.add(Fault::overlapping_epochs, Severity::error, {lock}, [&] {
    return Findings::Text{
        fmt::format("rank {} calls {} within an epoch that MPI_Win_fence opened", lock.rank, lock.name)};
  });
}

void EpochChecks::finish(Rank rank) {
  auto stretches = stretches_.extract(rank);
  if (!stretches) return;
  for (const auto& entry : stretches.mapped()) {
    const std::optional<Call>& call = entry.second.transfer;
    if (!call) continue;
    findings_.add(Fault::outside_epoch, Severity::error, {*call}, [&] {
      return Findings::Text{
          fmt::format("rank {} calls {} after the window's last MPI_Win_fence", rank, call->name)};
    });
  }
}

void EpochChecks::conclude() {
  for (const auto& [id, window] : windows_)
    if (!window.has_fenced_transfers)
      for (const auto& [place, lock] : window.locks_between_fences) report_lock(lock);
}

}  // namespace ti::check
