// What a pass that learns times or looks for repeats needs of a rank's actions. Such passes read whole
// recordings, and a gist costs a fraction of an Action.
#pragma once

#include <span>
#include <vector>

#include "trace/action.h"

namespace ti {

// The fields mean what they do in Action.
struct Gist {
  struct Compute {
    double amount = 0;
    uint64_t work = 0;
    double uncounted = 0;
    bool operator==(const Compute&) const = default;
  };
  struct Other {
    Kind kind = Kind::compute;  // There is none.
    uint16_t flags = 0;
    const Site* site = nullptr;
    uint64_t hash = 0;  // Its exact_hash, if that was asked for.
    int64_t polls = 0;
    double seconds = 0;
    bool operator==(const Other&) const = default;
  };

  // One action or two: compute, and then another.
  bool computes = false;
  Compute compute;
  Other other;

  bool has_other() const { return other.kind != Kind::compute; }
  uint64_t actions() const { return uint64_t{computes} + uint64_t{has_other()}; }
};

Gist gist_of(const Action& action, bool hashes);

// A rank's next actions. They end with a call, unless the rank ends, or has `longest_gap` others in a row.
class Batch {
 public:
  static constexpr size_t longest_gap = 64;
  static constexpr size_t usual_size = 256;
  static constexpr size_t most_actions = 2 * (usual_size + longest_gap);

  explicit Batch(bool wants_hashes) : wants_hashes_(wants_hashes), gists_(usual_size + longest_gap) {}

  std::span<Gist> gists() { return {gists_.data(), size_}; }
  uint64_t actions() const;
  bool wants_hashes() const { return wants_hashes_; }
  bool is_full() const { return size_ >= usual_size && (size_ - to_last_call_) % longest_gap == 0; }

  void clear() { size_ = to_last_call_ = 0; }
  void add(const Action& action) {
    spare() = gist_of(action, wants_hashes_);
    keep_spare();
  }
  // For a reader that writes in place.
  Gist& spare() { return gists_[size_]; }
  void keep_spare() {
    if (is_call(gists_[size_++].other.kind)) to_last_call_ = size_;
  }

 private:
  bool wants_hashes_;
  std::vector<Gist> gists_;
  size_t size_ = 0;
  size_t to_last_call_ = 0;
};

}  // namespace ti
