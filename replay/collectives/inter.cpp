// Data that every rank of a group shares crosses once, between the groups' first ranks, and the library's own
// algorithms collect and spread it within each group. Data that differs by rank goes directly.
#include "replay/collectives/inter.h"

namespace ti::collectives {
namespace {

class TwoGroups {
 public:
  TwoGroups(const Call& call, Communicator::Group local, Communicator::Group remote, Schedule& schedule)
      : call_(call), local_(local), remote_(remote), schedule_(schedule) {}

  void plan() {
    using enum Collective;
    switch (call_.kind) {
      case bcast:
      case reduce:
      case gather:
      case gatherv:
      case scatter:
      case scatterv: return call_.root == inter_root ? plan_root() : plan_facing_root();
      case barrier:
      case allreduce:
        within_group(call_.phase(reduce, 0, call_.count));
        between_leaders(call_.bytes());
        return within_group(call_.phase(bcast, 0, call_.count));
      case allgather: return plan_allgather();
      case reduce_scatter:
      case reduce_scatter_block: return plan_reduce_scatter();
      case allgatherv: return with_each_remote(Counts(call_.count, call_.element_size));
      case alltoall:
      case alltoallv:
      case alltoallw: return with_each_remote(call_.send);
      default: return collectives::plan(call_.phase(call_.kind, 0, call_.count), schedule_);
    }
  }

 private:
  bool leads() const { return call_.rank == local_.first; }

  void within_group(Call phase) {
    phase.rank -= local_.first;
    phase.size = local_.size;
    size_t first = schedule_.steps().size();
    collectives::plan(phase, schedule_);
    for (size_t i = first; i < schedule_.steps().size(); ++i) schedule_.steps()[i].peer += local_.first;
    schedule_.wait_all();
  }

  void between_leaders(int64_t bytes) {
    if (leads()) schedule_.sendrecv(remote_.first, bytes, remote_.first);
  }

  void with_each_remote(const Counts& send) {
    for (Rank peer = 0; peer < remote_.size; ++peer) schedule_.irecv(remote_.first + peer);
    for (Rank peer = 0; peer < remote_.size; ++peer) schedule_.isend(remote_.first + peer, send.bytes(peer));
  }

  void plan_root() {
    if (call_.kind == Collective::bcast) return schedule_.send(remote_.first, call_.bytes());
    if (call_.kind == Collective::reduce) return schedule_.recv(remote_.first);
    bool gathers = call_.kind == Collective::gather || call_.kind == Collective::gatherv;
    for (Rank peer = 0; peer < remote_.size; ++peer)
      gathers ? schedule_.irecv(remote_.first + peer)
              : schedule_.isend(remote_.first + peer, call_.send.bytes(peer));
  }

  void plan_facing_root() {
    if (call_.root == proc_null) return;
    Rank root = remote_.first + call_.root;
    switch (call_.kind) {
      case Collective::bcast:
        if (leads()) schedule_.recv(root);
        return within_group(call_.phase(Collective::bcast, 0, call_.count));
      case Collective::reduce:
        within_group(call_.phase(Collective::reduce, 0, call_.count));
        if (leads()) schedule_.send(root, call_.bytes());
        return;
      case Collective::gather:
      case Collective::gatherv: return schedule_.send(root, call_.bytes());
      default: return schedule_.recv(root);
    }
  }

  void plan_allgather() {
    within_group(call_.phase(Collective::gather, 0, call_.count));
    between_leaders(call_.bytes(local_.size));
    Call spread = call_;
    spread.element_size = 1;
    within_group(spread.phase(Collective::bcast, 0, call_.recv.bytes(0, remote_.size)));
  }

  void plan_reduce_scatter() {
    within_group(call_.phase(Collective::reduce, 0, call_.count));
    between_leaders(call_.bytes());
    Call spread = call_.phase(Collective::scatterv, 0, call_.recv.bytes(call_.rank - local_.first));
    spread.element_size = 1;
    spread.send = call_.recv;
    within_group(spread);
  }

  const Call& call_;
  Communicator::Group local_;
  Communicator::Group remote_;
  Schedule& schedule_;
};

}  // namespace

void plan_between_groups(const Call& call, Communicator::Group local, Communicator::Group remote,
                         Schedule& schedule) {
  TwoGroups(call, local, remote, schedule).plan();
}

}  // namespace ti::collectives
