// Where each rank's lines are: in a file of its own, or in one that all ranks share.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "support/file.h"
#include "trace/file_window.h"
#include "trace/text/header.h"

namespace ti::text {

// Enough for an alltoallv of two million ranks.
inline constexpr size_t max_line_bytes = 32 << 20;

// Consumes a line, and gives it without its end or the blanks around it. Throws SyntaxError.
bool next_line(FileWindow& window, std::string_view& line);

class Layout;

// A position in one rank's lines.
struct RankLines {
  enum class Mode : uint8_t {
    own,       // Every line is the rank's.
    shared,    // Those of other ranks are skipped.
    numbered,  // A copy, in which each line starts with its number in the original instead of its rank.
  };

  // The next action line, without its first field. Throws InputError.
  bool next(std::string_view& text);
  // "file:line"
  std::string where() const;
  [[noreturn]] void fail(const std::string& cause) const;

  uint64_t line = 0;  // The number of the last one read.
  Rank rank = 0;
  Mode mode = Mode::own;
  bool prefixed = false;  // The last line named its rank as "p0".
  FileWindow window;
  const Layout* layout = nullptr;
  std::shared_ptr<const File> file;  // Set if the window's file is kept open for it.
};

// Safe to share between threads.
class Layout {
 public:
  virtual ~Layout() = default;
  virtual Rank ranks() const = 0;
  virtual RankLines lines_of(Rank rank, size_t capacity = FileWindow::default_capacity) const = 0;
  virtual std::string file_of(Rank rank) const = 0;
  virtual bool is_one_file() const = 0;
  const Header& header() const { return header_; }

 protected:
  Header header_;
};

// An index, an action file or a folder. Communicators that the text defines go to `definitions`.
std::unique_ptr<Layout> find_layout(const std::string& path, Definitions& definitions);

}  // namespace ti::text
