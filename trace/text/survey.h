// What only the trace as a whole can tell. Each question is put off until a line depends on it, is answered
// once, by reading from rank 0 on and only as far as needed, and so has one answer for all readers.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "trace/text/layout.h"
#include "trace/text/line_parser.h"

namespace ti::text {

// Whether waits name process ids, as from SimGrid 3.20 to 3.28.
struct Numbering {
  bool process_ids = false;
  bool guessed = false;  // Every wait fits both readings.
};

// What the receives from -333 with one rank and tag were, going by the messages that are sent to them.
enum class LostSource : uint8_t { wildcard, nobody, either };

// Safe to share between threads.
class Survey {
 public:
  // `dialect` is the user's choice, or empty.
  Survey(const Layout& layout, const Communicator& world, Definitions& definitions,
         const std::string& dialect);

  const Communicator& world() const { return world_; }
  const Layout& layout() const { return layout_; }
  Definitions& definitions() const { return definitions_; }
  LineParser make_parser() {
    return {world_, definitions_, [this]() -> const Tagging& { return tagging(); }};
  }

  const Tagging& tagging();
  Numbering numbering();
  // False if SimGrid 3.32 aborts on the trace, or skips its waits.
  bool simgrid_replays();
  LostSource lost_source(Rank rank, int32_t tag);

 private:
  template <class Answer>
  struct Lazy {
    template <class Find>
    const Answer& get(Find find) {
      std::lock_guard lock(mutex);
      if (!answer) answer = find();
      return *answer;
    }
    std::mutex mutex;
    std::optional<Answer> answer;
  };

  struct Balance {
    int64_t unclaimed = 0;  // Sends, less the receives that are sure to take one.
    int64_t doubtful = 0;   // Receives from -333.
  };
  // By receiver and tag. Under any_tag is the sum of all tags.
  using Balances = std::map<std::pair<Rank, int32_t>, Balance>;

  Tagging find_tagging() const;
  Numbering find_numbering();
  bool find_simgrid_replays();
  Balances find_balances();

  const Layout& layout_;
  const Communicator& world_;
  Definitions& definitions_;
  Lazy<Tagging> tagging_;
  Lazy<Numbering> numbering_;
  Lazy<bool> simgrid_replays_;
  Lazy<Balances> balances_;
};

// The rank's next line, or null at its end. Throws InputError.
Line* read_line(RankLines& lines, LineParser& parser, const Datatype* default_type = &byte_type);

}  // namespace ti::text
