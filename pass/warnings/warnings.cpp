// Warns about MPI calls whose arguments the IR proves wrong.
//
// MPI ignores many arguments: the root's on other ranks, one side's with MPI_IN_PLACE, and most of them on
// one half of an inter-communicator. A side of a call is checked only where it is sure to count.

#include <llvm/ADT/StringSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>

#include "pass/passes.h"
#include "pass/warnings/handles.h"
#include "pass/warnings/memory.h"
#include "pass/warnings/mpi_calls.h"
#include "pass/warnings/signedness.h"

using namespace llvm;

namespace ti::pass {
namespace {

using calls::CallInfo;
using calls::Meaning;
using calls::Role;

// Another mpi.h, as of a serial build's stubs, has other values for its handles and wildcards.
bool uses_known_library(Module& module) {
  bool found =
      any_of(module.globals(), [](GlobalVariable& global) { return global.getName().starts_with("ompi_"); });
  if (found) return true;
  auto is_handle = [](const Value* value) {
    return isa<ConstantInt>(value) &&
           (comm_world.is(value) || comm_self.is(value) || comm_null.is(value) || datatype_null.is(value) ||
            op_null.is(value) || basic_type(value) != nullptr);
  };
  for_each_mpi_call(module, [&](CallBase& call, const CallInfo&, KnownValues& known) {
    found |= any_of(call.args(), [&](Value* argument) { return is_handle(known.origin(argument)); });
  });
  return found;
}

// A buffer with its count and datatype. What is unknown is empty.
struct Side {
  std::string name;
  Value* buffer = nullptr;
  Address address;
  std::optional<int64_t> count;
  Value* datatype = nullptr;
  const BasicType* basic = nullptr;
  bool counts = false;  // MPI is sure to look at it.

  std::optional<int64_t> bytes() const {
    int64_t bytes = 0;
    if (basic == nullptr || !count || *count < 0 || MulOverflow(*count, basic->size, bytes) != 0) return {};
    return bytes;
  }
  bool is_never_in_place() const {
    return isa<ConstantPointerNull, GetElementPtrInst>(buffer) || declared_type(address.base) != nullptr ||
           allocation_size_of(address.base).isValid();
  }
};

// Empty if the two agree, or if the memory may hold anything.
std::string contradiction(Type& element, const BasicType& type, const DataLayout& layout) {
  if (type.kind == NumberKind::none || element.isIntegerTy(8) || element.isVectorTy()) return "";
  auto size = static_cast<int64_t>(layout.getTypeAllocSize(&element).getKnownMinValue());
  if (size == type.size && element.isFloatingPointTy() == (type.kind == NumberKind::floating)) return "";
  if (element.isPointerTy()) return "pointers";
  if (element.isFloatTy() || element.isDoubleTy()) return element.isFloatTy() ? "floats" : "doubles";
  return std::to_string(8 * size) + (element.isIntegerTy() ? "-bit integers" : "-bit floating-point numbers");
}

class CallChecker {
 public:
  CallChecker(CallBase& call, const CallInfo& info, KnownValues& known, StringSet<>& said,
              bool knows_constants)
      : call_(call), info_(info), known_(known), said_(said), knows_constants_(knows_constants) {}

  void run() {
    check_handle(Role::comm, comm_null, "communicator");
    check_handle(Role::op, op_null, "operation");
    if (knows_constants_) check_tags();
    Side send = info_.has(Role::buffer) ? side("buffer", Role::buffer, Role::count, Role::type)
                                        : side("send buffer", Role::sendbuf, Role::sendcount, Role::sendtype);
    Side recv = side("receive buffer", Role::recvbuf, Role::recvcount, Role::recvtype);
    drop_ignored_sides(send, recv);
    for (const Side* side : {&send, &recv})
      if (side->counts) check_side(*side);
    if (send.counts && recv.counts) check_aliasing(send, recv);
  }

 private:
  Value* argument(Role role) {
    return info_.has(role) ? known_.origin(call_.getArgOperand(info_.position(role))) : nullptr;
  }
  std::optional<int64_t> integer(Role role) {
    return info_.has(role) ? known_.integer(argument(role)) : std::nullopt;
  }

  // A reduction has one count and one datatype for both sides.
  Side side(const char* name, Role buffer, Role count, Role type) {
    Side side{name, argument(buffer)};
    side.datatype = argument(info_.has(type) ? type : Role::type);
    if (side.buffer == nullptr || !side.buffer->getType()->isPointerTy()) return side;
    side.address = address_of(side.buffer, known_);
    side.count = integer(info_.has(count) ? count : Role::count);
    side.basic = side.datatype != nullptr ? basic_type(side.datatype) : nullptr;
    side.counts = true;
    return side;
  }

  bool on_world() { return comm_world.is(argument(Role::comm)); }
  bool runs_on_every_rank() {
    return on_world() && call_.getFunction()->getName() == "main" && known_.always_runs(call_);
  }

  void drop_ignored_sides(Side& send, Side& recv) {
    Meaning meaning = info_.meaning;
    bool own_side_counts = !info_.has(Role::root) || integer(Role::root) >= 0 || on_world();
    bool has_own_counts = info_.has(Role::sendtype) || info_.has(Role::sendtypes);
    if (meaning == Meaning::scatter) {
      send.counts &= runs_on_every_rank();
      recv.counts = recv.counts && own_side_counts && recv.is_never_in_place();
    } else if (meaning == Meaning::gather || meaning == Meaning::reduce) {
      send.counts = send.counts && own_side_counts && (!has_own_counts || send.is_never_in_place());
      recv.counts &= runs_on_every_rank();
    } else if (meaning == Meaning::allgather || meaning == Meaning::alltoall) {
      send.counts = send.counts && send.is_never_in_place();
    } else if (meaning == Meaning::neighbor) {
      send.counts = recv.counts = false;  // A rank may have no neighbours.
    } else if (meaning == Meaning::get_accumulate) {
      send.counts = false;  // The operation may be MPI_NO_OP.
    } else {
      send.counts &= own_side_counts;
    }
    // Rank 0 gets nothing.
    if (meaning == Meaning::exscan) recv.counts &= runs_on_every_rank();
  }

  bool goes_nowhere(const Side& side) {
    Role peer = side.name.starts_with("receive") && info_.has(Role::source) ? Role::source : Role::dest;
    return integer(peer) == proc_null(side.datatype->getType()->isPointerTy());
  }

  // A template may choose a call by typeid or by a function, in a branch that looks alive until it is
  // inlined.
  bool may_be_for_another_type() {
    return StringRef(demangle(call_.getFunction()->getName().str())).split('(').first.contains('<') &&
           !known_.always_runs(call_);
  }

  void check_side(const Side& side) {
    if (side.count && *side.count < 0)
      return warn("negative-count", "the count is " + Twine(*side.count) + ", and cannot be negative");
    if (side.count == 0 || side.datatype == nullptr) return;
    check_handle(side.datatype, datatype_null, "datatype");
    // A null buffer with a derived type is MPI_BOTTOM.
    if (side.basic == nullptr || goes_nowhere(side)) return;
    if (isa<ConstantPointerNull>(side.buffer) && side.count)
      return warn("null-buffer", "the " + side.name + " is null, and its count is " + Twine(*side.count));

    Type* element = element_at(side.buffer, known_);
    std::string held = element != nullptr ? contradiction(*element, *side.basic, known_.layout()) : "";
    if (!held.empty() && !may_be_for_another_type())
      warn("buffer-type",
           "the " + side.name + " holds " + held + ", but its datatype is " + side.basic->name);
    check_sign(side);
    std::optional<int64_t> room = room_at(side.address, known_);
    std::optional<int64_t> bytes = side.bytes();
    if (room && bytes && side.count && *room < *bytes && !may_be_for_another_type())
      warn("buffer-size", "the " + side.name + " has " + Twine(*room) + " bytes, but " + Twine(*side.count) +
                              " of " + side.basic->name + (*side.count == 1 ? " needs " : " need ") +
                              Twine(*bytes));
  }

  void check_sign(const Side& side) {
    Sign held = sign_at(side.address, side.basic->size);
    if (held == Sign::none || side.basic->sign == Sign::none || held == side.basic->sign) return;
    if (!may_be_for_another_type())
      warn("buffer-sign", "the " + side.name + " holds " + (held == Sign::has ? "signed" : "unsigned") +
                              " integers, but its datatype is " + side.basic->name);
  }

  void check_aliasing(const Side& send, const Side& recv) {
    if (!info_.has(Role::comm) || send.address.base != recv.address.base) return;
    if (isa<Constant>(send.address.base) && !isa<GlobalVariable>(send.address.base)) return;
    bool is_collective = !info_.has(Role::dest);
    if (!is_collective && !(integer(Role::dest) >= 0 && integer(Role::source) >= 0)) return;
    // Displacements and derived types can keep two sides apart in one buffer.
    bool same_layout = info_.has(Role::type);
    if (!same_layout && (info_.has(Role::sendcounts) || info_.has(Role::recvcounts) ||
                         send.basic == nullptr || recv.basic == nullptr))
      return;
    int64_t gap = recv.address.offset - send.address.offset;
    if (send.count == 0 || recv.count == 0 || (gap > 0 && send.bytes() <= gap) ||
        (gap < 0 && recv.bytes() <= -gap))
      return;
    warn("buffer-alias", Twine("the send and receive buffers ") + (gap == 0 ? "are the same" : "overlap") +
                             (is_collective ? "; pass MPI_IN_PLACE for one" : "; use MPI_Sendrecv_replace"));
  }

  void check_tags() {
    if (auto tag = integer(Role::sendtag); tag && *tag < 0)
      warn("negative-tag", *tag == any_tag ? "the tag is -1 or MPI_ANY_TAG, which only a receive can have"
                                           : "the tag is " + Twine(*tag) + ", and cannot be negative");
    if (auto tag = integer(Role::recvtag); tag && *tag < any_tag)
      warn("negative-tag", "the tag is " + Twine(*tag) + ", and the only negative one is MPI_ANY_TAG");
  }

  void check_handle(Role role, const Handle& null, const char* noun) {
    if (info_.has(role)) check_handle(argument(role), null, noun);
  }
  void check_handle(Value* handle, const Handle& null, const char* noun) {
    auto* constant = dyn_cast<Constant>(handle);
    if (knows_constants_ && constant != nullptr && (constant->isNullValue() || null.is(constant)))
      warn("null-handle", Twine("the ") + noun + " is " + (constant->isNullValue() ? "null" : null.name));
  }

  void warn(const char* name, const Twine& fault) {
    if (!is_warning_enabled(name)) return;
    std::string text = (Twine(info_.name) + ": " + fault + " [-Wti-" + name + "]").str();
    // Once for all the instances of a template, and for both sides of a reduction.
    const DILocation* at = call_.getDebugLoc().get();
    std::string place = at != nullptr ? (at->getFilename() + ":" + Twine(at->getLine())).str()
                                      : std::to_string(reinterpret_cast<uintptr_t>(&call_));
    if (!said_.insert(place + text).second) return;
    call_.getContext().diagnose(
        DiagnosticInfoUnsupported(*call_.getFunction(), text, call_.getDebugLoc(), DS_Warning));
  }

  CallBase& call_;
  const CallInfo& info_;
  KnownValues& known_;
  StringSet<>& said_;
  bool knows_constants_;
};

}  // namespace

bool warn_about_calls(Module& module) {
  bool knows_constants = uses_known_library(module);
  StringSet<> said;
  for_each_mpi_call(module, [&](CallBase& call, const CallInfo& info, KnownValues& known) {
    CallChecker(call, info, known, said, knows_constants).run();
  });
  return false;
}

}  // namespace ti::pass
