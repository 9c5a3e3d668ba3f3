// What the name of an MPI function tells. Letter case does not count.
#pragma once

#include <optional>
#include <string_view>

#include "trace/vocabulary.h"

namespace ti::foreign {

struct CallKind {
  enum class Role : uint8_t {
    local,
    init,
    finalize,
    wait,
    test,
    free_request,
    sendrecv,
    io,
    needs_record,  // It communicates, so the trace lacks something if the call has no record.
  };
  Role role = Role::local;
  bool immediate = false;  // What it starts is ended by a later call.
  bool closes_epoch = false;
  SendMode mode = SendMode::standard;
  std::optional<Collective> collective;

  bool ends_requests() const { return role == Role::wait || role == Role::test; }
};

CallKind kind_of_call(std::string_view name);

}  // namespace ti::foreign
