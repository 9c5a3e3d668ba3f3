#include "replay/collectives/catalogue.h"

#include <fmt/core.h>

#include "replay/collectives/algorithms.h"
#include "support/error.h"
#include "support/nearest.h"
#include "support/text.h"

namespace ti::collectives {
namespace {

using enum Collective;

constexpr CatalogueEntry entries[] = {
    {barrier, "barrier:linear", barrier_linear},
    {barrier, "barrier:tree", barrier_tree},
    {barrier, "barrier:dissemination", barrier_dissemination},
    {barrier, "barrier:recursive_doubling", barrier_recursive_doubling},
    {bcast, "bcast:linear", bcast_linear},
    {bcast, "bcast:binomial", bcast_binomial},
    {bcast, "bcast:doubling", bcast_doubling},
    {bcast, "bcast:knomial", bcast_knomial},
    {bcast, "bcast:binary", bcast_binary},
    {bcast, "bcast:split_binary", bcast_split_binary},
    {bcast, "bcast:chain", bcast_chain},
    {bcast, "bcast:pipeline", bcast_pipeline},
    {bcast, "bcast:scatter_doubling", bcast_scatter_doubling},
    {bcast, "bcast:scatter_ring", bcast_scatter_ring},
    {reduce, "reduce:linear", reduce_linear},
    {reduce, "reduce:in_turn", reduce_in_turn},
    {reduce, "reduce:binomial", reduce_binomial},
    {reduce, "reduce:binary", reduce_binary},
    {reduce, "reduce:chain", reduce_chain},
    {reduce, "reduce:pipeline", reduce_pipeline},
    {reduce, "reduce:in_order", reduce_in_order},
    {reduce, "reduce:rabenseifner", reduce_rabenseifner},
    {reduce, "reduce:halving", reduce_halving},
    {allreduce, "allreduce:linear", allreduce_linear},
    {allreduce, "allreduce:reduce_bcast", allreduce_reduce_bcast},
    {allreduce, "allreduce:recursive_doubling", allreduce_recursive_doubling},
    {allreduce, "allreduce:ring", allreduce_ring},
    {allreduce, "allreduce:rabenseifner", allreduce_rabenseifner},
    {allreduce, "allreduce:halving", allreduce_halving},
    {scan, "scan:linear", scan_linear},
    {scan, "scan:chain", scan_chain},
    {scan, "scan:recursive_doubling", scan_recursive_doubling},
    {exscan, "exscan:linear", scan_linear},
    {exscan, "exscan:chain", scan_chain},
    {exscan, "exscan:recursive_doubling", scan_recursive_doubling},
    {gather, "gather:linear", gather_linear},
    {gather, "gather:in_turn", gather_in_turn},
    {gather, "gather:on_request", gather_on_request},
    {gather, "gather:binomial", gather_binomial},
    {scatter, "scatter:linear", scatter_linear},
    {scatter, "scatter:in_turn", scatter_in_turn},
    {scatter, "scatter:binomial", scatter_binomial},
    {allgather, "allgather:linear", allgather_linear},
    {allgather, "allgather:gather_bcast", allgather_gather_bcast},
    {allgather, "allgather:recursive_doubling", allgather_recursive_doubling},
    {allgather, "allgather:bruck", allgather_bruck},
    {allgather, "allgather:ring", allgather_ring},
    {allgather, "allgather:neighbor", allgather_neighbor},
    {allgatherv, "allgatherv:linear", allgather_linear},
    {allgatherv, "allgatherv:gather_bcast", allgather_gather_bcast},
    {allgatherv, "allgatherv:recursive_doubling", allgather_recursive_doubling},
    {allgatherv, "allgatherv:bruck", allgather_bruck},
    {allgatherv, "allgatherv:ring", allgather_ring},
    {allgatherv, "allgatherv:neighbor", allgather_neighbor},
    {alltoall, "alltoall:linear", alltoall_linear},
    {alltoall, "alltoall:batched", alltoall_batched},
    {alltoall, "alltoall:pairwise", alltoall_pairwise},
    {alltoall, "alltoall:exchange", alltoall_exchange},
    {alltoall, "alltoall:bruck", alltoall_bruck},
    {alltoallv, "alltoallv:linear", alltoallv_linear},
    {alltoallv, "alltoallv:sparse", alltoallv_sparse},
    {alltoallv, "alltoallv:batched", alltoall_batched},
    {alltoallv, "alltoallv:pairwise", alltoall_pairwise},
    {reduce_scatter, "reduce_scatter:linear", reduce_scatter_linear},
    {reduce_scatter, "reduce_scatter:reduce_scatterv", reduce_scatter_reduce_scatterv},
    {reduce_scatter, "reduce_scatter:recursive_doubling", reduce_scatter_recursive_doubling},
    {reduce_scatter, "reduce_scatter:recursive_halving", reduce_scatter_recursive_halving},
    {reduce_scatter, "reduce_scatter:butterfly", reduce_scatter_butterfly},
    {reduce_scatter, "reduce_scatter:ring", reduce_scatter_ring},
    {reduce_scatter, "reduce_scatter:pairwise", reduce_scatter_pairwise},
    {reduce_scatter_block, "reduce_scatter_block:linear", reduce_scatter_linear},
    {reduce_scatter_block, "reduce_scatter_block:reduce_scatterv", reduce_scatter_reduce_scatterv},
    {reduce_scatter_block, "reduce_scatter_block:recursive_doubling", reduce_scatter_recursive_doubling},
    {reduce_scatter_block, "reduce_scatter_block:recursive_halving", reduce_scatter_recursive_halving},
    {reduce_scatter_block, "reduce_scatter_block:butterfly", reduce_scatter_butterfly},
    {reduce_scatter_block, "reduce_scatter_block:ring", reduce_scatter_ring},
    {reduce_scatter_block, "reduce_scatter_block:pairwise", reduce_scatter_pairwise},
};

}  // namespace

std::span<const CatalogueEntry> catalogue() { return entries; }

const CatalogueEntry& find_algorithm(std::string_view name) {
  std::string wanted = lower_case(name);
  std::string collective = wanted.substr(0, wanted.find(':')) + ":";
  std::vector<std::string> names;
  std::string siblings;
  for (const CatalogueEntry& entry : entries) {
    if (entry.name == wanted) return entry;
    names.emplace_back(entry.name);
    if (entry.name.starts_with(collective)) siblings += (siblings.empty() ? "" : ", ") + names.back();
  }
  throw InputError(fmt::format("--algorithm: unknown algorithm '{}'{}", name,
                               siblings.empty() ? did_you_mean(wanted, names) : "; there are " + siblings));
}

}  // namespace ti::collectives
