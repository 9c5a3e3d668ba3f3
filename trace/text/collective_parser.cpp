// The fields of collectives.

#include <fmt/core.h>

#include <algorithm>

#include "trace/text/fields.h"
#include "trace/text/line_parser.h"

namespace ti::text {
namespace {

constexpr char recovered_block[] =
    "SimGrid wrote MPI_Reduce_scatter_block as 'reducescatter' with zeros for counts; assumed that the "
    "number of zeros is the count, as in SimGrid 3.32";
constexpr char lost_block[] =
    "'reducescatter' has only zero counts, which is also how SimGrid writes MPI_Reduce_scatter_block and "
    "loses its count; assumed that no data moves";

bool all_zeros(std::span<const std::string_view> fields) {
  return std::all_of(fields.begin(), fields.end(), [](std::string_view field) { return field == "0"; });
}

}  // namespace

void LineParser::read_collective() {
  Action& action = line_.action;
  switch (action.collective) {
    case Collective::bcast:
      expect(1, 3, "COUNT [ROOT [TYPE]]");
      action.send = {.count = count(0), .type = type(2)};
      return read_root(1);
    case Collective::reduce:
      expect(2, 4, "COUNT FLOPS [ROOT [TYPE]]");
      action.send = {.count = count(0), .type = type(3)};
      action.amount = to_amount(fields_[1], "amount");
      return read_root(2);
    case Collective::allreduce:
    case Collective::scan:
    case Collective::exscan:
      expect(2, 3, "COUNT FLOPS [TYPE]");
      action.send = {.count = count(0), .type = type(2)};
      action.amount = to_amount(fields_[1], "amount");
      return;
    case Collective::reduce_scatter_block:
      expect(2, 3, "COUNT FLOPS [TYPE]");
      action.recv = {.count = count(0), .type = type(2)};
      action.amount = to_amount(fields_[1], "amount");
      return;
    case Collective::gather:
    case Collective::scatter: return read_blocks(true);
    case Collective::allgather:
    case Collective::alltoall: return read_blocks(false);
    case Collective::gatherv: return read_rooted_vector(true);
    case Collective::scatterv: return read_rooted_vector(false);
    case Collective::allgatherv: return read_allgatherv();
    case Collective::alltoallv:
    case Collective::alltoallw: return read_alltoallv();
    case Collective::reduce_scatter: return read_reduce_scatter();
    case Collective::neighbor: expect(0, 2, "[TYPE TYPE]"); return read_types(0);
    default: return expect(0, 0, "");
  }
}

void LineParser::read_blocks(bool rooted) {
  size_t all = rooted ? 5 : 4;
  expect(2, all, rooted ? "SENDCOUNT RECVCOUNT [ROOT [TYPE TYPE]]" : "SENDCOUNT RECVCOUNT [TYPE TYPE]");
  Action& action = line_.action;
  action.send.count = count(0);
  // SimGrid leaves out a receive count of zero. Before 3.20 it was the code of bytes that was left out.
  bool left_out = fields_.size() == all - 1 && (rooted ? count(1) < world_.size() : action.send.count == 0) &&
                  tagging().tagged;
  size_t next = left_out ? 1 : 2;
  if (!left_out) action.recv.count = count(1);
  if (rooted) read_root(next++);
  read_types(next);
  if (rooted && !is_root()) (action.collective == Collective::gather ? action.recv : action.send).count = 0;
}

void LineParser::read_rooted_vector(bool gathers) {
  size_t ranks = peers();
  expect_counts(
      ranks + 1, ranks + 4, ranks,
      gathers ? "SENDCOUNT COUNTS... [ROOT [TYPE TYPE]]" : "COUNTS... RECVCOUNT [ROOT [TYPE TYPE]]");
  Action& action = line_.action;
  (gathers ? action.send : action.recv).count = count(gathers ? 0 : ranks);
  read_root(ranks + 1);
  read_types(ranks + 2);
  read_counts(gathers ? 1 : 0, ranks, gathers ? lists_.recv_counts : lists_.send_counts);
  if (is_root()) return;
  lists_ = {};
  action.lists = nullptr;
}

void LineParser::read_allgatherv() {
  size_t ranks = peers();
  expect_counts(ranks + 1, 2 * ranks + 3, ranks, "SENDCOUNT COUNTS... [TYPE TYPE] [DISPLACEMENTS...]");
  size_t rest = fields_.size() - ranks - 1;
  if (rest > 2 && rest != ranks && rest != ranks + 2)
    throw SyntaxError(
        "after its counts, 'allgatherv' takes two types, a displacement for each rank, or both");
  line_.action.send.count = count(0);
  read_counts(1, ranks, lists_.recv_counts);
  read_types(rest > 2 && rest == ranks ? fields_.size() : ranks + 1);
}

void LineParser::read_alltoallv() {
  size_t ranks = peers();
  expect_counts(2 * ranks + 2, 2 * ranks + 4, ranks, "SENDTOTAL COUNTS... RECVTOTAL COUNTS... [TYPE TYPE]");
  for (size_t total : {size_t{0}, ranks + 1}) to_amount(fields_[total], "total");
  read_counts(1, ranks, lists_.send_counts);
  read_counts(ranks + 2, ranks, lists_.recv_counts);
  read_types(2 * ranks + 2);
}

void LineParser::read_reduce_scatter() {
  Action& action = line_.action;
  size_t ranks = action.comm->local_group(rank_).size;
  bool fits = fields_.size() == ranks + 1 || fields_.size() == ranks + 2;
  if (!fits && !fields_.empty() && all_zeros(fields_.first(fields_.size() - 1))) {
    action.collective = Collective::reduce_scatter_block;
    action.recv = {.count = static_cast<int64_t>(fields_.size() - 1), .type = type(fields_.size() - 1)};
    return assume(recovered_block);
  }
  expect_counts(ranks + 1, ranks + 2, ranks, "COUNTS... FLOPS [TYPE]");
  read_counts(0, ranks, lists_.recv_counts);
  action.amount = to_amount(fields_[ranks], "amount");
  action.recv.type = type(ranks + 1);
  if (!line_.extended && all_zeros(fields_.first(ranks))) assume(lost_block);
}

void LineParser::read_root(size_t index) {
  if (index >= fields_.size()) return;
  Action& action = line_.action;
  int32_t code = to_int32(without_rank_prefix(fields_[index]), "root");
  if (action.comm->is_inter() && (code == inter_root_code || code == proc_null_code))
    action.root = code == inter_root_code ? inter_root : proc_null;
  else
    action.root = relative(code, "root");
}

void LineParser::read_types(size_t index) {
  line_.action.send.type = type(index);
  line_.action.recv.type = type(index + 1);
}

void LineParser::read_counts(size_t index, size_t size, std::vector<int64_t>& counts) {
  line_.action.lists = &lists_;
  counts.resize(size);
  for (int64_t& one : counts) one = count(index++);
}

void LineParser::expect_counts(size_t least, size_t most, size_t ranks, const char* usage) const {
  if (fields_.size() >= least) return expect(least, most, usage);
  expect(least, most, usage,
         fmt::format(" with a count for each of {} ranks; either the line is cut off, or the call was on a "
                     "sub-communicator, whose members SimGrid does not write, so that it cannot be replayed",
                     ranks));
}

bool LineParser::is_root() const {
  const Action& action = line_.action;
  return action.root == (action.comm->is_inter() ? inter_root : action.comm->position_of(rank_));
}

}  // namespace ti::text
