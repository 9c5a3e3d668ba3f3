// From the text of one line to an action, with no knowledge of the lines around it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/action.h"
#include "trace/text/extras.h"
#include "trace/text/forms.h"

namespace ti::text {

// Whether point-to-point lines have tags, which they do since SimGrid 3.20.
struct Tagging {
  bool tagged = true;
  bool guessed = false;  // No line could tell.
  std::string evidence;  // What showed it, for messages.
};

struct Line {
  const Form* form = nullptr;
  Action action;
  size_t fields = 0;               // Without the name and the key=value fields.
  bool extended = false;           // It has key=value fields, so it means just what it says.
  bool lost_source = false;        // Its source is -333.
  bool misnamed_wildcard = false;  // A wait or test whose source is -555.
  int64_t listed = -1;             // The number that a waitall gives, if any.
  std::vector<const char*> assumptions;
};

class LineParser {
 public:
  // `tagging` is called only for a line whose meaning depends on it.
  LineParser(const Communicator& world, Definitions& definitions, std::function<const Tagging&()> tagging)
      : world_(world),
        definitions_(definitions),
        find_tagging_(std::move(tagging)),
        extras_reader_(definitions) {}

  // `text` is what follows the rank. The result lasts until the next call. Throws SyntaxError.
  Line& parse(std::string_view text, Rank rank, const Datatype* default_type = &byte_type);

  const Tagging& tagging() { return *(tagging_ != nullptr ? tagging_ : tagging_ = &find_tagging_()); }

 private:
  void read_fields();
  void read_special();
  void read_message(Side& side, bool is_receive);
  void read_sendrecv();
  void read_key();
  void read_one_sided();
  void read_location();

  // In collective_parser.cpp.
  void read_collective();
  void read_blocks(bool rooted);
  void read_rooted_vector(bool gathers);
  void read_allgatherv();
  void read_alltoallv();
  void read_reduce_scatter();
  void read_root(size_t index);
  void read_types(size_t index);
  void read_counts(size_t index, size_t size, std::vector<int64_t>& counts);
  void expect_counts(size_t least, size_t most, size_t ranks, const char* usage) const;
  bool is_root() const;
  size_t peers() const { return line_.action.comm->peer_group(rank_).size; }

  const std::string_view* find_extra(std::string_view key_and_sign) const;
  const Communicator* communicator() const;
  void expect(size_t least, size_t most, const char* usage, const std::string& hint = {}) const;
  int64_t count(size_t index, bool may_be_unknown = false);
  const Datatype* type(size_t index);
  Rank peer(size_t index, bool is_source);
  Rank relative(Rank world_rank, const char* what) const;
  int32_t tag(size_t index, bool is_receive);
  void assume(const char* what) { line_.assumptions.push_back(what); }

  const Communicator& world_;
  Definitions& definitions_;
  std::function<const Tagging&()> find_tagging_;
  const Tagging* tagging_ = nullptr;
  ExtrasReader extras_reader_;

  std::vector<std::string_view> words_;
  std::span<const std::string_view> fields_;
  std::span<const std::string_view> extras_;
  Rank rank_ = 0;
  const Datatype* default_type_ = &byte_type;
  Line line_;
  Lists lists_;
};

}  // namespace ti::text
