#include "import/call_names.h"

#include <fnmatch.h>

#include "support/text.h"
#include "trace/action.h"

namespace ti::foreign {

CallKind kind_of_call(std::string_view name) {
  using enum CallKind::Role;
  std::string lower = lower_case(name);
  auto is = [&](const std::string& glob) {
    return fnmatch(("mpi_" + glob + "?(_c)").c_str(), lower.c_str(), FNM_EXTMATCH) == 0;
  };

  for (int kind = 0; kind <= static_cast<int>(Collective::reduce_scatter_block); ++kind) {
    Action action{.kind = Kind::collective, .collective = static_cast<Collective>(kind)};
    if (is("?(i)" + lower_case(call_name(action).substr(4))))
      return {.role = needs_record, .immediate = is("i*"), .collective = action.collective};
  }
  // All ranks of the old communicator make these calls, unlike MPI_Comm_create_group.
  if (is("@(comm_split|comm_split_type|cart_sub)"))
    return {.role = needs_record, .collective = Collective::split};
  if (is("@(comm_dup|comm_dup_with_info|comm_create|cart_create|graph_create|dist_graph_create*)"))
    return {.role = needs_record, .collective = Collective::duplicate};
  if (is("win_@(fence|complete|unlock*|flush*)"))
    return {.role = is("win_fence") ? needs_record : local, .closes_epoch = true};
  if (is("@(?(i)neighbor_*|?(r)@(put|get|accumulate|get_accumulate)|fetch_and_op|compare_and_swap|comm_@("
         "spawn*|connect|accept))"))
    return {needs_record};
  if (is("init?(_thread)")) return {init};
  if (is("finalize")) return {finalize};
  if (is("wait*")) return {wait};
  if (is("test?(all|any|some)")) return {test};
  if (is("request_free")) return {free_request};
  if (is("sendrecv*")) return {sendrecv};
  if (is("file_*")) return {io};
  return {.immediate = is("@(i?([sbr])send*|i?(m)recv|start*)"),
          .mode = is("?(i)ssend")   ? SendMode::synchronous
                  : is("?(i)bsend") ? SendMode::buffered
                                    : SendMode::standard};
}

}  // namespace ti::foreign
