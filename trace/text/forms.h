// The names that an action line can have, and the special numbers in its fields.
#pragma once

#include <cstdint>
#include <string_view>

#include "trace/action.h"

namespace ti::text {

inline constexpr int32_t lost_peer_code = -333;  // MPI_ANY_SOURCE or MPI_PROC_NULL, as SimGrid writes both.
inline constexpr int32_t any_tag_code = -444;
inline constexpr int32_t any_source_code = -555;
inline constexpr int32_t any_source_key_code = -556;  // How a wait must name a receive from -555.
inline constexpr int32_t proc_null_code = -666;
inline constexpr int32_t inter_root_code = -777;  // MPI_ROOT. SimGrid has no inter-communicators.

// What code -1 stands for where no field says more. SimGrid's replay sends nothing for it.
extern const Datatype unknown_type;

enum class Origin : uint8_t {
  replayed,  // SimGrid 3.32 replays it.
  written,   // SimGrid writes it, but cannot replay it.
  ours,
};

// Names that do not stand for one action of their kind.
enum class Special : uint8_t { none, location, ignored, start, start_all, wait_any, test_many };

struct Form {
  std::string_view name;
  Origin origin = Origin::ours;
  Kind kind = Kind::local;
  uint8_t variant = 0;  // The SendMode, Collective, Rma or Epoch.
  bool nonblocking = false;
  int32_t wait_tag = 0;  // By which SimGrid's wait names this request, if it is not a message's.
  Special special = Special::none;
  std::string_view call;  // The MPI function, if it is not the usual one of the action.

  // The action before any field is read.
  Action blank() const;
};

// In any letter case. Null if there is none.
const Form* find_form(std::string_view name);
// Throws SyntaxError if there is none.
const Form& form_named(std::string_view name);
// The form that comes closest to `action`.
const Form& form_of(const Action& action);

bool has_root(Collective collective);

}  // namespace ti::text
