// Every file and folder that ti writes goes through an Output, so that it appears whole or not at all.
//
// An Output is made before the work starts, and refuses at once a place that it cannot or must not write. It
// is filled in a hidden folder beside that place, and commit() renames it. If an error or a signal comes
// first, the hidden folder is removed, and what was there before stays.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ti {

// How to know an earlier output of the same kind, which is all that a new one may replace.
struct OutputKind {
  std::string_view name;    // "a packed trace"
  std::string_view starts;  // Its first bytes,
  std::string_view holds;   // and a text that follows soon.
  // For a folder: an extended glob of the paths that it has, and the one of them that `starts` and `holds`
  // describe. Other files in the folder are left as they are.
  const char* members = nullptr;
  std::string_view telling_member;
};

// Something that the command reads.
struct Input {
  std::string_view role;  // "platform"
  std::string path;
};

// For the main thread. Every failure is an InputError that names the output.
class Output {
 public:
  // A symbolic link is followed. "-", a pipe or a device gets a copy of the whole file at commit().
  Output(std::string path, const OutputKind& kind, const std::vector<Input>& inputs = {});
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  const std::string& path() const { return path_; }
  bool is_standard_output() const { return route_ == Route::standard_output; }

  // `make` creates the file at `place`, or fills the empty folder there.
  void fill(const std::function<void(const std::string& place)>& make);
  void write(std::string_view text);
  void commit();

 private:
  enum class Route : uint8_t { rename, merge_into_folder, stream, standard_output };

  void choose_route();
  void refuse_inputs(const std::vector<Input>& inputs) const;
  void refuse_other_kind() const;
  void make_stage();
  void merge_into_folder() const;
  void copy_to_stream() const;
  bool is_member(const std::filesystem::path& relative) const;
  std::vector<std::filesystem::path> members_in(const std::filesystem::path& folder) const;
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void cannot_write(int error) const;
  static void remove_stages_and_end(int signal);

  std::string path_;
  OutputKind kind_;
  std::filesystem::path target_;  // Absolute, with links followed.
  Route route_ = Route::rename;
  std::string stage_;          // The hidden folder.
  Output* earlier_ = nullptr;  // In the list of all that exist.
};

}  // namespace ti
