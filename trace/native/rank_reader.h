// Decodes one rank's file into actions.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trace/file_window.h"
#include "trace/gist.h"
#include "trace/native/format.h"
#include "trace/native/symbols.h"

namespace ti::native {

// What the ranks of a trace share.
struct Shared {
  Rank ranks = 0;
  Definitions definitions;
  Symbols symbols;
};

// What a file's header says of its rank.
struct RankFile {
  Rank rank = 0;
  uint32_t flags = 0;
  uint32_t version = 0;
  uint64_t length = 0;                   // Zero if the rank wrote nothing.
  std::shared_ptr<const Ending> ending;  // Null unless one counts.
};

// Calls that have been decoded, by the bytes on both sides of their compute. A program's steps mostly repeat
// those, in the same order, so a pass that skims need only compare them.
struct KnownCalls {
  struct Call {
    std::string head;
    std::string parts;
    size_t slot = 0;
    uint64_t shape_offset = UINT64_MAX;
    Rank rank = -1;
    Gist::Other gist;
    uint32_t next = 0;  // What came after it last time.
  };

  std::vector<Call> calls;
  uint32_t latest = 0;
  bool have_hashes = false;
};

class RankReader {
 public:
  RankReader(Shared& shared, std::string path, const RankFile& file, size_t buffer_bytes);

  // Any lists of the action go to `lists`. False at the end.
  bool next(Action& action, Lists& lists);
  // Adds to `batch` until it is full. False if the end comes first.
  bool skim(Batch& batch, Lists& lists, KnownCalls& known);

  uint64_t offset() const { return window_.offset(); }

 private:
  struct Slot {
    Action action;
    uint64_t offset = 0;  // Of its definition.
    uint32_t site = 0;
    uint8_t parts = 0;
    uint8_t received_bytes = 0;
    bool defined = false;
    bool checked = false;
  };

  [[noreturn]] void fail(const std::string& cause) const;
  const uint8_t* take(size_t bytes);
  uint64_t fixed(size_t bytes);
  uint64_t number();
  template <class Decode>
  auto decode(size_t most_bytes, Decode from);
  uint64_t number_up_to(uint64_t most, const char* what);
  template <typename Integer>
  Integer narrow(int64_t value) const;
  uint64_t length();
  std::string text();
  template <typename Integer>
  void read_list(std::vector<Integer>& list, uint64_t size);
  template <typename Definition>
  const Definition* defined(const std::vector<const Definition*>& table, int64_t number) const;

  std::string site_text();
  void read_site();
  void read_hot_spot();
  void read_datatype();
  void read_communicator();
  void read_shape();
  Side side_of(const Shape::Side& side) const;
  Action action_of(const Shape& shape) const;
  const Communicator* guess_persistent_pairing(const Action& action) const;

  const Slot& call() const { return slots_[call_]; }
  void read_head(uint8_t code);
  bool begin_call(uint8_t code, Action& compute);
  bool is_at_call() const;
  void skim_known_calls(Batch& batch, KnownCalls& known);
  void learn_call(Batch& batch, Lists& lists, KnownCalls& known);
  void finish_call(Action& action, Lists& lists);
  void apply_outcome(Action& action) const;
  int32_t read_request();
  void read_parts(Action& action, Lists& lists);
  void adapt_to_threads(Action& action) const;
  bool take_ending(Action& action);
  bool ends_in_call(Action& action);

  Shared& shared_;
  FileWindow window_;
  Rank rank_;
  uint32_t version_;
  bool threaded_;
  bool has_other_threads_;
  std::shared_ptr<const Ending> ending_;  // Until it has been given out.
  uint64_t record_offset_ = 0;

  std::vector<Slot> slots_;
  std::vector<const Site*> sites_ = {nullptr};
  std::vector<const Site*> hot_spots_ = {nullptr};  // Of the compute before each of those.
  std::vector<const std::string*> labels_ = {nullptr};
  std::vector<const Datatype*> datatypes_ = {&byte_type};
  std::vector<const Communicator*> communicators_ = {nullptr};

  // The call whose compute has been given out, and whose parts are next in the file.
  static constexpr size_t no_call = SIZE_MAX;
  size_t call_ = no_call;  // Its slot.
  uint8_t state_ = 0;
  uint64_t received_ = 0;
  uint64_t match_ = 0;
  uint64_t tally_ = 0;
  int32_t second_request_ = no_request;
  std::vector<Action> queued_;  // The send of a non-blocking sendrecv.
};

}  // namespace ti::native
