// What became of the job that `ti record` ran, from the notes that its processes left.
#pragma once

#include <filesystem>
#include <string>

namespace ti::cli {

class RecordedJob {
 public:
  // Makes the folder and the file of notes, so that one which cannot be written is found before the job runs.
  explicit RecordedJob(std::string folder);
  RecordedJob(const RecordedJob&) = delete;
  ~RecordedJob();

  const std::filesystem::path& folder() const { return folder_; }
  const std::filesystem::path& notes() const { return notes_; }

  // Saves the symbols of each trace that the job made, and says where it is. Throws InputError, with the
  // cause, if there is none.
  void finish(const std::string& program, int status) const;

 private:
  std::string as_typed_;
  std::filesystem::path folder_;
  std::filesystem::path notes_;
  bool made_folder_ = false;
};

}  // namespace ti::cli
