#include "toolchain/mpi_library.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <set>
#include <sstream>

#include "toolchain/install.h"

namespace ti::toolchain {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) { return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path); }

bool has_prefix(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

// Flags with which the library itself was tuned are left out.
MpiCommand sort_flags(const Words& words) {
  MpiCommand command;
  auto word = words.begin();
  for (; word != words.end() && !word->starts_with('-'); ++word) command.compiler.push_back(*word);
  for (; word != words.end(); ++word) {
    std::string flag = *word;
    bool has_next = word + 1 != words.end();
    if (has_next && (flag == "-I" || flag == "-L" || flag == "-l")) flag += *++word;
    if (has_next && flag == "-isystem") flag = "-I" + *++word;
    if (has_next && flag == "-Xlinker") flag = "-Wl," + *++word;
    if (has_prefix(flag, {"-I", "-D", "-pthread", "-fallow-"})) command.compile_flags.push_back(flag);
    if (has_prefix(flag, {"-L", "-l", "-Wl,", "-pthread", "/"})) command.link_flags.push_back(flag);
  }
  return command;
}

bool defines(const std::string& header, std::string_view macro) {
  std::istringstream lines(header);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with('#') && line.find(macro) != std::string::npos)
      if (Words words = split_words(line.substr(1));
          words.size() > 1 && words[0] == "define" && words[1] == macro)
        return true;
  return false;
}

// Nothing if it is one of our own wrappers under mpicc's name. The family is empty if we cannot serve it.
std::optional<MpiLibrary> ask_mpicc(const fs::path& mpicc) {
  Answer answer = ask({mpicc, "-show"});
  if (answer.text.starts_with(asking_variable)) return {};
  MpiLibrary library{mpicc, "", "", sort_flags(split_words(answer.text))};
  if (!answer.succeeded || library.c.compiler.empty())
    throw std::runtime_error("'" + mpicc.string() + " -show' fails, so its MPI library is not known; " +
                             "mend it, or set TICC_MPI to another mpicc");
  for (const std::string& folder :
       values_of(library.c.compile_flags, "-I") + Words{"/usr/local/include", "/usr/include"})
    if (library.header.empty() && fs::exists(folder + "/mpi.h")) library.header = folder + "/mpi.h";
  if (!values_of(library.c.link_flags, "-lmpi_abi").empty()) return library;
  library.family = family_of(library.header);
  return library;
}

MpiLibrary served(MpiLibrary library) {
  std::string start = "cannot serve the MPI library of " + library.mpicc.string() + ": ";
  if (!values_of(library.c.link_flags, "-lmpi_abi").empty())
    throw std::runtime_error(start + "it has MPI 5's standard ABI (libmpi_abi); use the library's own ABI");
  if (library.header.empty()) throw std::runtime_error(start + "none of its folders has an mpi.h");
  if (library.family.empty())
    throw std::runtime_error(start + library.header.string() +
                             " is neither Open MPI's nor of MPICH's family");
  if (built_with(library.family).empty())
    throw std::runtime_error(start + "this ticc was built without the " + library.family +
                             " family; build it again with -DTICC_MPICC_" + library.family + "=" +
                             library.mpicc.string());
  return library;
}

std::vector<fs::path> programs_named(const Words& names, const std::string& first_folder) {
  std::vector<fs::path> programs;
  std::set<fs::path> seen;
  std::istringstream folders((first_folder.empty() ? "" : first_folder + ":") + variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    if (!seen.insert(fs::canonical(folder.empty() ? "." : folder, missing)).second || missing) continue;
    for (const std::string& name : names)
      if (fs::path path = fs::absolute(fs::path(folder) / name); is_program(path)) programs.push_back(path);
  }
  return programs;
}

std::optional<MpiLibrary> first_of(const std::vector<fs::path>& programs, const std::string& family) {
  for (const fs::path& mpicc : programs)
    if (auto library = ask_mpicc(mpicc); library && (family.empty() || library->family == family))
      return library;
  return {};
}

std::optional<MpiLibrary> on_path(const std::string& family, const std::string& first_folder) {
  Words names = family.empty() ? Words{"mpicc"} : Words{"mpicc." + family, "mpicc"};
  return first_of(programs_named(names, first_folder), family);
}

}  // namespace

std::string family_of(const fs::path& header) {
  std::string text = text_of_file(header);
  return defines(text, "OPEN_MPI") ? "openmpi" : defines(text, "MPICH_NAME") ? "mpich" : "";
}

MpiCommand MpiLibrary::ask_sibling(const Words& names) const {
  std::string own = mpicc.filename();
  std::string suffix = own.starts_with("mpicc") ? own.substr(std::string_view("mpicc").size()) : "";
  for (const std::string& name : names) {
    Answer answer = ask({mpicc.parent_path() / (name + suffix), "-show"});
    MpiCommand command = sort_flags(split_words(answer.text));
    if (answer.succeeded && !command.compiler.empty()) return command;
  }
  throw std::runtime_error("the MPI library of " + mpicc.string() + " has no working " + names[0] + suffix);
}

MpiLibrary find_mpi_library(MpiWish wish) {
  std::string chosen = variable("TICC_MPI");
  if (chosen == "openmpi" || chosen == "mpich") {
    if (wish.family.empty() || !wish.is_firm) wish = {chosen, true, wish.folder};
  } else if (!chosen.empty()) {
    auto named = first_of(programs_named({chosen}, ""), "");
    if (chosen.find('/') != std::string::npos && is_program(chosen) && !chosen.starts_with('/'))
      named = ask_mpicc(fs::absolute(chosen));
    if (!named)
      throw std::runtime_error("TICC_MPI is '" + chosen +
                               "', but it must be openmpi or mpich, or name an mpicc");
    return served(*named);
  }
  auto library = on_path(wish.family, wish.folder);
  if (!library && !wish.is_firm) library = on_path("", wish.folder);
  for (const char* family : {"openmpi", "mpich"})
    if (!library && (wish.family.empty() || wish.family == family) && is_program(built_with(family)))
      library = ask_mpicc(built_with(family));
  if (!library)
    throw std::runtime_error("there is no mpicc" + (wish.family.empty() ? "" : " of " + wish.family) +
                             " on the PATH; load your MPI library's module, or set TICC_MPI to its mpicc");
  return served(*library);
}

}  // namespace ti::toolchain
