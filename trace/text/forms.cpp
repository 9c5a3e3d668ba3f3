#include "trace/text/forms.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/nearest.h"
#include "support/text.h"
#include "trace/text/fields.h"

namespace ti::text {
namespace {

using enum Origin;

constexpr int32_t rma_wait_tag = -6665;

template <class Variant>
constexpr Form blocking(std::string_view name, Origin origin, Kind kind, Variant variant,
                        std::string_view call = {}) {
  return {
      .name = name, .origin = origin, .kind = kind, .variant = static_cast<uint8_t>(variant), .call = call};
}

template <class Variant>
constexpr Form immediate(std::string_view name, Origin origin, Kind kind, Variant variant,
                         int32_t wait_tag = 0) {
  return {name, origin, kind, static_cast<uint8_t>(variant), true, wait_tag};
}

constexpr Form collective(std::string_view name, Collective which, Origin origin = replayed) {
  return blocking(name, origin, Kind::collective, which);
}

constexpr Form icollective(std::string_view name, Collective which, int32_t wait_tag,
                           Origin origin = written) {
  return immediate(name, origin, Kind::collective, which, wait_tag);
}

constexpr Form epoch(std::string_view name, Epoch which, std::string_view call) {
  return blocking(name, written, Kind::epoch, which, call);
}

constexpr Form special(std::string_view name, Origin origin, Special which, std::string_view call) {
  return {.name = name, .origin = origin, .special = which, .call = call};
}

// Of several forms for one action, the first is the one that we write.
constexpr Form forms[] = {
    {"compute", replayed, Kind::compute},
    {"sleep", replayed, Kind::sleep},
    {"init", replayed, Kind::init},
    {"finalize", replayed, Kind::finalize},

    blocking("send", replayed, Kind::send, SendMode::standard),
    blocking("Ssend", written, Kind::send, SendMode::synchronous),
    blocking("bsend", written, Kind::send, SendMode::buffered),
    blocking("rsend", ours, Kind::send, SendMode::ready),
    immediate("isend", replayed, Kind::send, SendMode::standard),
    immediate("ISsend", written, Kind::send, SendMode::synchronous),
    immediate("ibsend", written, Kind::send, SendMode::buffered),
    immediate("irsend", ours, Kind::send, SendMode::ready),
    {"recv", replayed, Kind::recv},
    immediate("irecv", replayed, Kind::recv, 0),
    {"sendRecv", replayed, Kind::sendrecv},
    {"wait", replayed, Kind::wait_key},
    {"test", replayed, Kind::test_key},
    {"waitall", replayed, Kind::wait_all},

    collective("barrier", Collective::barrier),
    collective("bcast", Collective::bcast),
    collective("reduce", Collective::reduce),
    collective("allreduce", Collective::allreduce),
    collective("scan", Collective::scan),
    collective("exscan", Collective::exscan),
    collective("gather", Collective::gather),
    collective("gatherv", Collective::gatherv),
    collective("scatter", Collective::scatter),
    collective("scatterv", Collective::scatterv),
    collective("allgather", Collective::allgather),
    collective("allgatherv", Collective::allgatherv),
    collective("alltoall", Collective::alltoall),
    collective("alltoallv", Collective::alltoallv),
    collective("reducescatter", Collective::reduce_scatter),
    collective("alltoallw", Collective::alltoallw, ours),
    collective("reducescatterblock", Collective::reduce_scatter_block, ours),
    collective("neighbor", Collective::neighbor, ours),
    collective("split", Collective::split, ours),
    collective("duplicate", Collective::duplicate, ours),

    icollective("ibarrier", Collective::barrier, -779),
    icollective("ibcast", Collective::bcast, -3335),
    icollective("ireduce", Collective::reduce, -113),
    icollective("iallreduce", Collective::allreduce, -4446),
    icollective("iscan", Collective::scan, -889),
    icollective("iexscan", Collective::exscan, -889),
    icollective("igather", Collective::gather, -446),
    icollective("igatherv", Collective::gatherv, -2224),
    icollective("iscatter", Collective::scatter, -224),
    icollective("iscatterv", Collective::scatterv, -335),
    icollective("iallgather", Collective::allgather, -557),
    icollective("iallgatherv", Collective::allgatherv, -668),
    icollective("ialltoall", Collective::alltoall, -1113),
    icollective("ialltoallv", Collective::alltoallv, -1001),
    icollective("ireducescatter", Collective::reduce_scatter, -890),
    icollective("ialltoallw", Collective::alltoallw, -1021, ours),
    icollective("ireducescatterblock", Collective::reduce_scatter_block, -890, ours),
    icollective("ineighbor", Collective::neighbor, -2, ours),
    icollective("iduplicate", Collective::duplicate, -3, ours),

    blocking("Put", written, Kind::rma, Rma::put),
    blocking("Get", written, Kind::rma, Rma::get),
    blocking("Accumulate", written, Kind::rma, Rma::accumulate),
    blocking("Get_accumulate", written, Kind::rma, Rma::get_accumulate),
    blocking("Compare_and_swap", written, Kind::rma, Rma::get_accumulate, "MPI_Compare_and_swap"),
    immediate("Rput", written, Kind::rma, Rma::put, rma_wait_tag),
    immediate("Rget", written, Kind::rma, Rma::get, rma_wait_tag),
    immediate("Raccumulate", written, Kind::rma, Rma::accumulate, rma_wait_tag),
    immediate("Rget_accumulate", written, Kind::rma, Rma::get_accumulate, rma_wait_tag),
    epoch("Win_fence", Epoch::fence, {}),
    epoch("Win_post", Epoch::post, "MPI_Win_post"),
    epoch("Win_start", Epoch::start, "MPI_Win_start"),
    epoch("Win_complete", Epoch::complete, "MPI_Win_complete"),
    epoch("Win_wait", Epoch::wait, "MPI_Win_wait"),
    epoch("Win_lock", Epoch::lock_shared, "MPI_Win_lock"),
    epoch("Win_lock_all", Epoch::lock_shared, "MPI_Win_lock_all"),
    epoch("Win_unlock", Epoch::unlock, "MPI_Win_unlock"),
    epoch("Win_unlock_all", Epoch::unlock, "MPI_Win_unlock_all"),
    epoch("Win_flush", Epoch::flush, "MPI_Win_flush"),
    epoch("Win_flush_all", Epoch::flush, "MPI_Win_flush_all"),
    epoch("Win_flush_local", Epoch::flush_local, "MPI_Win_flush_local"),
    epoch("Win_flush_local_all", Epoch::flush_local, "MPI_Win_flush_local_all"),
    blocking("Win_lock_exclusive", ours, Kind::epoch, Epoch::lock_exclusive),

    {"probe", ours, Kind::probe},
    {"poll", ours, Kind::poll},
    {"release", ours, Kind::release},
    {"io", ours, Kind::io},
    {"phase", ours, Kind::phase},
    {"local", ours, Kind::local},
    {"create", ours, Kind::create},
    {"destroy", ours, Kind::destroy},
    {"unmodelled", ours, Kind::unmodelled},
    {"failed", ours, Kind::failed},

    special("location", replayed, Special::location, {}),
    special("comm_size", replayed, Special::ignored, "MPI_Comm_size"),
    special("comm_split", replayed, Special::ignored, "MPI_Comm_split"),
    special("comm_dup", replayed, Special::ignored, "MPI_Comm_dup"),
    special("Start", written, Special::start, "MPI_Start"),
    special("Startall", written, Special::start_all, "MPI_Startall"),
    special("waitAny", written, Special::wait_any, "MPI_Waitany"),
    special("waitsome", written, Special::wait_any, "MPI_Waitsome"),
    special("testany", written, Special::test_many, "MPI_Testany"),
    special("testall", written, Special::test_many, "MPI_Testall"),
    special("testsome", written, Special::test_many, "MPI_Testsome"),
};

uint8_t variant_of(const Action& action) {
  switch (action.kind) {
    case Kind::send: return static_cast<uint8_t>(action.mode);
    case Kind::collective: return static_cast<uint8_t>(action.collective);
    case Kind::rma: return static_cast<uint8_t>(action.rma);
    case Kind::epoch: return static_cast<uint8_t>(action.epoch);
    default: return 0;
  }
}

}  // namespace

const Datatype unknown_type{derived_code, 0};

Action Form::blank() const {
  Action action{.kind = kind, .flags = nonblocking ? flag::nonblocking : uint16_t{0}};
  if (kind == Kind::send) action.mode = static_cast<SendMode>(variant);
  if (kind == Kind::collective) action.collective = static_cast<Collective>(variant);
  if (kind == Kind::rma) action.rma = static_cast<Rma>(variant);
  if (kind == Kind::epoch) action.epoch = static_cast<Epoch>(variant);
  return action;
}

const Form* find_form(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const Form*> all;
    for (const Form& form : forms) all[lower_case(form.name)] = &form;
    return all;
  }();
  auto found = by_name.find(lower_case(name));
  return found != by_name.end() ? found->second : nullptr;
}

const Form& form_named(std::string_view name) {
  if (const Form* form = find_form(name)) return *form;
  std::vector<std::string> names;
  for (const Form& form : forms) names.emplace_back(form.name);
  throw SyntaxError("unknown action " + quote(name) + did_you_mean(lower_case(name.substr(0, 40)), names));
}

const Form& form_of(const Action& action) {
  Kind kind = action.kind;
  if (kind == Kind::wait) kind = action.lists != nullptr ? Kind::wait_all : Kind::wait_key;
  uint8_t variant = variant_of(action);
  const Form* closest = nullptr;
  for (const Form& form : forms) {
    if (form.kind != kind || form.variant != variant) continue;
    if (form.nonblocking == action.has(flag::nonblocking)) return form;
    if (closest == nullptr) closest = &form;
  }
  if (closest == nullptr) throw SyntaxError("this kind of action has no name in text");
  return *closest;
}

bool has_root(Collective collective) {
  using enum Collective;
  return collective == bcast || collective == reduce || collective == gather || collective == gatherv ||
         collective == scatter || collective == scatterv;
}

}  // namespace ti::text
