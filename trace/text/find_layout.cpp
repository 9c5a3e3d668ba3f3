// What the user named: an action file, an index, or a folder with either.

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <map>
#include <optional>

#include "support/error.h"
#include "support/text_file.h"
#include "trace/text/fields.h"
#include "trace/text/forms.h"
#include "trace/text/layout.h"
#include "trace/text/rank_files.h"
#include "trace/text/shared_file.h"

namespace ti::text {
namespace {

// Calls `take(line, number)` for lines that are neither blank nor comments, until it returns false.
template <class Take>
void for_each_entry(FileWindow window, const std::string& path, Take take) {
  uint64_t number = 1;
  try {
    for (std::string_view line; next_line(window, line); ++number)
      if (!line.empty() && line[0] != '#' && !take(line, number)) return;
  } catch (const SyntaxError& error) {
    throw InputError(path, number, error.what());
  }
}

bool starts_with_rank(std::string_view line) {
  std::string_view first = without_rank_prefix(take_word(line));
  return !first.empty() && std::all_of(first.begin(), first.end(), is_digit) && !line.empty();
}

bool names_action(std::string_view line) {
  take_word(line);
  return find_form(take_word(line)) != nullptr;
}

// How the names of an index become paths. One way serves them all, so that the files of two traces with the
// same names are never mixed.
struct Relocation {
  std::string from;  // A start of the names that is dropped.
  std::string to;

  std::string apply(std::string name) const {
    if (name.starts_with(from) && !(from.empty() && name.starts_with('/'))) name.replace(0, from.size(), to);
    return name;
  }
};

std::string to_name(std::string_view line) {
  if (line.size() > 2 && line.front() == '"' && line.back() == '"') line = line.substr(1, line.size() - 2);
  std::string name(line);
  std::replace(name.begin(), name.end(), '\\', '/');
  return name;
}

// The files beside the index win, if need be without the folders that the trace was moved out of: the path
// that it was written at may hold a later run by now. Last comes that path, from the working directory.
std::optional<Relocation> relocate(const std::string& index, const std::string& name) {
  std::string folder = index.substr(0, index.rfind('/') + 1);
  std::vector<Relocation> ways;
  if (!name.starts_with('/')) ways.push_back({"", folder});
  for (size_t slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1))
    ways.push_back({name.substr(0, slash + 1), folder});
  ways.push_back({"", ""});
  for (const Relocation& way : ways)
    if (std::string found = existing_variant(way.apply(name)); !found.empty() && found != index) return way;
  return std::nullopt;
}

// Before any name is kept, so that the refusal takes no memory.
void refuse_too_many(FileWindow window, const std::string& index) {
  if (window.end_offset() - window.offset() <= max_ranks) return;
  Rank names = 0;
  for_each_entry(std::move(window), index, [&](std::string_view, uint64_t) {
    if (++names > max_ranks)
      throw SyntaxError(fmt::format("the index is above the limit of {} ranks", max_ranks));
    return true;
  });
}

std::unique_ptr<Layout> from_index(const std::string& index, Spool& spool, Definitions& definitions) {
  constexpr size_t capacity = 16 << 10;
  refuse_too_many(spool.open(index, capacity), index);
  std::vector<RankFile> files;
  std::optional<Relocation> way;
  for_each_entry(spool.open(index, capacity), index, [&](std::string_view line, uint64_t number) {
    if (line.size() >= PATH_MAX) throw SyntaxError("the line is neither an action nor the name of a file");
    std::string name = to_name(line);
    if (!way && !(way = relocate(index, name)))
      throw SyntaxError(
          fmt::format("{} is neither an action ('RANK NAME FIELDS') nor a file that exists, "
                      "beside this index or from the working directory",
                      quote(line)));
    files.push_back({way->apply(std::move(name)), number});
    return true;
  });
  if (std::all_of(files.begin(), files.end(),
                  [&](const RankFile& file) { return file.path == files[0].path; }))
    return shared_file_layout(existing_variant(files.at(0).path), std::make_unique<Spool>(), definitions);
  return rank_files_layout(index, std::move(files));
}

std::unique_ptr<Layout> from_file(const std::string& path, Definitions& definitions) {
  auto spool = std::make_unique<Spool>();
  bool is_index = false;
  for_each_entry(spool->open(path, FileWindow::default_capacity), path, [&](std::string_view line, uint64_t) {
    is_index =
        !names_action(line) && (!starts_with_rank(line) || relocate(path, to_name(line.substr(0, PATH_MAX))));
    return false;
  });
  return is_index ? from_index(path, *spool, definitions)
                  : shared_file_layout(path, std::move(spool), definitions);
}

// Empty for a file that has none, or that cannot be read. Reads no further than that line.
std::string first_entry(const std::string& path) {
  std::string line;
  auto take = [&](std::string_view piece) {
    for (char letter : piece) {
      if (letter == '\n' && (line.empty() || line[0] == '#'))
        line.clear();
      else if (letter == '\n' || line.size() >= PATH_MAX)
        return false;
      else if (line.empty() ? !is_blank(letter) : line[0] != '#')
        line += letter;
    }
    return true;
  };
  try {
    stream_text_file(path, UINT64_MAX, take);
  } catch (const InputError&) {
    return {};
  }
  return line == "#" ? "" : std::string(trim(line));
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error))
    if (file_kind(entry.path()) == FileKind::regular && !entry.path().filename().string().starts_with('.'))
      paths.push_back(entry.path());
  if (error) throw InputError(folder, 0, "cannot list the folder: " + error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

[[noreturn]] void refuse_several(const std::string& folder, const std::string& one,
                                 const std::string& other) {
  throw InputError(folder, 0,
                   fmt::format("the folder holds several traces, such as {} and {}; name one", one, other));
}

std::unique_ptr<Layout> from_action_files(const std::string& folder,
                                          const std::multimap<Rank, std::string>& by_rank) {
  std::vector<RankFile> files;
  for (const auto& [rank, path] : by_rank) {
    auto expected = static_cast<Rank>(files.size());
    if (rank < expected) refuse_several(folder, files.back().path, path);
    if (rank > expected) throw InputError(folder, 0, fmt::format("the file of rank {} is missing", expected));
    files.push_back({path});
  }
  return rank_files_layout(folder, std::move(files));
}

std::unique_ptr<Layout> from_folder(const std::string& folder, Definitions& definitions) {
  if (std::string usual = existing_variant(std::filesystem::path(folder) / "index.txt"); !usual.empty())
    return from_file(usual, definitions);
  std::vector<std::string> indexes;
  std::multimap<Rank, std::string> by_rank;
  for (const std::string& path : files_in(folder)) {
    std::string entry = first_entry(path);
    std::string_view line = entry;
    if (starts_with_rank(line) && names_action(line)) {
      try {
        by_rank.emplace(to_rank(take_word(line)), path);
      } catch (const SyntaxError& error) {
        throw InputError(path, 0, error.what());
      }
    } else if (!line.empty() && relocate(path, to_name(line))) {
      indexes.push_back(path);
    }
  }
  if (indexes.size() > 1) refuse_several(folder, indexes[0], indexes[1]);
  if (!indexes.empty()) return from_file(indexes[0], definitions);
  if (by_rank.empty())
    throw InputError(folder, 0, "the folder holds no trace: no recording, index or action file");
  return by_rank.size() == 1 ? from_file(by_rank.begin()->second, definitions)
                             : from_action_files(folder, by_rank);
}

}  // namespace

std::unique_ptr<Layout> find_layout(const std::string& path, Definitions& definitions) {
  return file_kind(path) == FileKind::folder ? from_folder(path, definitions) : from_file(path, definitions);
}

}  // namespace ti::text
