// A collective, as one rank's list of point-to-point steps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "semantics/loop_cut.h"
#include "trace/action.h"

namespace ti {

struct Step {
  enum class Op : uint8_t {
    isend,
    irecv,
    send,         // Posts, and waits for this message alone.
    recv,         // Likewise.
    wait_all,     // For all that is posted.
    wait_oldest,  // For the oldest isend or irecv that nothing has waited for.
    reduce,       // Combines `bytes` with the reduction's operation.
    copy,         // Copies `bytes` in memory.
    pack,         // The same within a core's cache, for which no other rank competes.
    exchange,     // Only where those are merged: posts all of Schedule::exchange().
    summary,      // Only where rounds are cut: in all, the rank sends `bytes` to each other one.
    mark,         // Only where rounds are cut: `bytes` is the LoopCut::copies.
  };
  Op op = Op::wait_all;
  Rank peer = 0;  // A position among the communicator's members.
  int64_t bytes = 0;
  LoopCut::Mark which = LoopCut::entry;
  bool is_paced = false;
};

// A rank's sends in a collective where each posts a message for every other, and a receive from it, at once.
struct Exchange {
  std::vector<int64_t> bytes;  // By receiver. One value, if that is the size of every rank's messages.
  bool descends = false;       // From the rank before the sender, downward. Else from the first, upward.

  bool is_uniform() const { return bytes.size() == 1; }
  int64_t bytes_to(Rank receiver) const { return bytes[is_uniform() ? 0 : receiver]; }
  Rank receiver(Rank sender, Rank turn, Rank size) const {
    if (descends) return sender - 1 - turn + (turn < sender ? 0 : size);
    return turn + (turn < sender ? 0 : 1);
  }
  Rank turn_of(Rank sender, Rank receiver, Rank size) const {
    if (descends) return sender - 1 - receiver + (receiver < sender ? 0 : size);
    return receiver - (receiver < sender ? 0 : 1);
  }
};

// Messages between two ranks match in the order that they were posted. The receiver's size is not checked.
// A schedule ends with an implied wait_all.
//
// A ring or a pairwise exchange has a round for each rank, so all ranks' steps together would not fit in
// memory. Such an algorithm loops through rounds(), and is then planned again for each *page* of a few
// rounds. A schedule keeps only the steps of its page, and skips the other rounds at no cost.
class Schedule {
 public:
  explicit Schedule(bool receives_first = false, int64_t cache_bytes = 0)
      : receives_first_(receives_first), cache_bytes_(cache_bytes) {}

  void isend(Rank peer, int64_t bytes) { add({Step::Op::isend, peer, bytes}); }
  // Even if it is eager, it is complete only once the network has taken it.
  void paced_isend(Rank peer, int64_t bytes) {
    add({.op = Step::Op::isend, .peer = peer, .bytes = bytes, .is_paced = true});
  }
  void irecv(Rank peer) { add({Step::Op::irecv, peer}); }
  void send(Rank peer, int64_t bytes) { add({Step::Op::send, peer, bytes}); }
  void recv(Rank peer) { add({Step::Op::recv, peer}); }
  void wait_all() { add({Step::Op::wait_all}); }
  void wait_oldest() { add({Step::Op::wait_oldest}); }
  void reduce(int64_t bytes) { add({Step::Op::reduce, 0, bytes}); }
  void copy(int64_t bytes) { add({Step::Op::copy, 0, bytes}); }
  void pack(int64_t bytes) { add({Step::Op::pack, 0, bytes}); }
  // For an algorithm that goes over the same `buffers` in every round.
  void copy_again(int64_t bytes, int64_t buffers) { buffers <= cache_bytes_ ? pack(bytes) : copy(bytes); }

  void sendrecv(Rank destination, int64_t bytes, Rank source) {
    if (receives_first_) irecv(source);
    isend(destination, bytes);
    if (!receives_first_) irecv(source);
    wait_all();
  }

  // Calls `round(i)` for i from `first` to `end` - 1, or for those on the page. So no round may depend on
  // what an earlier one has done to a variable.
  template <class Round>
  void rounds(Rank first, Rank end, Round round) {
    int64_t offset = rounds_ - first;
    on_page_ = true;
    for (int64_t i = std::max<int64_t>(first, page_begin_ - offset); i < end && i + offset < page_end_; ++i)
      round(static_cast<Rank>(i));
    rounds_ += std::max(end - first, 0);
    on_page_ = rounds_ >= page_begin_ && rounds_ < page_end_;
  }

  // As rounds(), where each rank of `group` does the same in every other round, and waits at each one's end.
  template <class Round>
  void like_rounds(Rank group, Rank first, Rank end, Round round) {
    std::optional<LoopCut> cut = group == cut_group_ ? cut_shape_.cut(end - first) : std::nullopt;
    if (!cut) return rounds(first, end, round);
    for (LoopCut::Mark mark : LoopCut::all_marks) {
      if (mark != LoopCut::entry)
        rounds(first + static_cast<Rank>(cut->at[mark - 1]), first + static_cast<Rank>(cut->at[mark]), round);
      add({Step::Op::mark, 0, cut->copies, mark});
    }
  }
  // Rounds 1 to `group` - 1, in each of which a rank sends `bytes` to another one. From `first` to `end` - 1
  // that is on another node, so those are alike if all routes between nodes are.
  template <class Round>
  void rounds_with_each(Rank group, int64_t bytes, Rank first, Rank end, Round round) {
    if (group != cut_group_ || !has_like_routes_ || !cut_shape_.cut(end - first))
      return rounds(1, group, round);
    add({Step::Op::summary, 0, bytes});
    rounds(1, first, round);
    like_rounds(group, first, end, round);
    rounds(end, group, round);
  }
  // From now on, like rounds of a group of this size are cut. 0 for none.
  void cut_rounds(Rank group, const CutShape& shape, bool has_like_routes) {
    has_like_routes_ = has_like_routes;
    cut_group_ = group;
    cut_shape_ = shape;
  }

  // For an algorithm that is about to be an Exchange of `group` ranks. If this returns one, the algorithm
  // fills it in, and adds no step for its messages.
  Exchange* begin_exchange(Rank group) {
    exchanging_ = group;
    if (group != merged_group_) return nullptr;
    add({Step::Op::exchange});
    return &exchange_;
  }
  // From now on, the exchange of a group of this size is one step. 0 for none.
  void merge_exchanges(Rank group) { merged_group_ = group; }
  const Exchange& exchange() const { return exchange_; }
  // The ranks of the page's exchange, if that has a step for each message.
  Rank ranks_in_full_exchange() const { return exchanging_ == merged_group_ ? 0 : exchanging_; }

  // Starts anew. Until this is called, all steps are on one page.
  void turn_to(int64_t page, int64_t rounds_on_a_page) {
    steps_.clear();
    exchanging_ = 0;
    rounds_ = 0;
    page_begin_ = page * rounds_on_a_page;
    page_end_ = page_begin_ + rounds_on_a_page;
    on_page_ = page == 0;
  }
  // Once it is planned.
  bool has_later_page() const { return rounds_ >= page_end_; }

  std::vector<Step>& steps() { return steps_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  void add(const Step& step) {
    if (on_page_) steps_.push_back(step);
  }

  bool receives_first_;
  int64_t cache_bytes_;
  Rank cut_group_ = 0;
  CutShape cut_shape_;
  bool has_like_routes_ = false;
  Rank merged_group_ = 0;
  Rank exchanging_ = 0;
  Exchange exchange_;
  bool on_page_ = true;  // A step outside any round goes with the round that follows it.
  int64_t rounds_ = 0;   // So far.
  int64_t page_begin_ = 0;
  int64_t page_end_ = INT64_MAX;
  std::vector<Step> steps_;
};

// One rank's view of a collective.
struct CollectiveCall {
  const Action& action;
  Rank rank;  // Its position among the communicator's members.
  Rank size;  // Their number.
};

// An MPI library's choice of collective algorithms. Immutable, and safe to share between threads.
class Collectives {
 public:
  virtual ~Collectives() = default;
  // Appends the rank's steps, for any Collective, blocking or not, on any communicator.
  virtual void plan(const CollectiveCall& call, Schedule& schedule) const = 0;
};

}  // namespace ti
