#include "wrappers/toolchain.h"

#include <fstream>
#include <iterator>
#include <sstream>

#include "support/install.h"

namespace ti::wrappers {
namespace {

namespace fs = std::filesystem;

struct Language {
  std::string_view wrapper;
  std::string mpi_wrapper;
  const char* variable;  // Names another compiler.
  const char* compiler;
};

const Language& language() {
  static const Language languages[] = {{"ticc", "mpicc", "TICC_CC", "clang-19"},
                                       {"ticxx", "mpicxx", "TICC_CXX", "clang++-19"},
                                       {"tifort", "mpifort", "TICC_FC", "flang-new-19"}};
  const Language* found = languages;
  while (found->wrapper != wrapper_name) ++found;
  return *found;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// The library behind the mpicc that the user would otherwise run.
std::string usual_mpi() {
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code missing;
    std::string target = fs::canonical(fs::path(folder) / "mpicc", missing);
    if (!missing) return target.find("mpich") != std::string::npos ? "mpich" : "openmpi";
  }
  return "openmpi";
}

std::string choose_mpi(const fs::path& share) {
  std::string mpi = variable("TICC_MPI");
  if (mpi.empty()) {
    mpi = usual_mpi();
    if (!fs::exists(share / mpi)) mpi = mpi == "mpich" ? "openmpi" : "mpich";
  }
  if (mpi != "openmpi" && mpi != "mpich")
    throw std::runtime_error("TICC_MPI is '" + mpi + "', but it must be openmpi or mpich");
  if (!fs::exists(share / mpi / "flags"))
    throw std::runtime_error("this ticc was built without " + mpi + ": there is no " +
                             (share / mpi).string());
  return mpi;
}

Words flags_named(const fs::path& file, const std::string& name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(name)) return split(line.substr(name.size()));
  return {};
}

Driver driver_of(const Words& compiler) {
  for (const std::string& word : compiler) {
    std::string name = fs::path(word).filename();
    if (name.find("flang") != std::string::npos) return Driver::flang;
    if (name.find("clang") != std::string::npos) return Driver::clang;
  }
  return Driver::other;
}

}  // namespace

bool is_fortran() { return language().wrapper == "tifort"; }

Toolchain find_toolchain(bool needs_gfortran) {
  fs::path prefix = install_prefix();
  Toolchain tools;
  tools.compiler = split(variable(language().variable));
  if (tools.compiler.empty()) tools.compiler = {needs_gfortran ? "gfortran" : language().compiler};
  tools.driver = driver_of(tools.compiler);
  tools.mpi = choose_mpi(prefix / "share/ticc");
  fs::path folder = prefix / "share/ticc" / tools.mpi;
  // The library's Fortran folders hold gfortran's modules, and its C folders hold mpif.h.
  std::string headers_of = tools.driver == Driver::flang ? "mpicc" : language().mpi_wrapper;
  tools.mpi_compile_flags = flags_named(folder / "flags", headers_of + "-compile");
  tools.mpi_link_flags = flags_named(folder / "flags", language().mpi_wrapper + "-link");
  tools.library_folder = prefix / "lib";
  tools.module_folder = folder;
  return tools;
}

Words openmp_search_flags(const Toolchain& tools, bool linking) {
  std::string folder = tools.library_folder + "/ticc/openmp";
  if (!fs::exists(folder + "/libomp.so")) return {};
  Words flags = {is_fortran() ? "-I" : "-idirafter", folder};
  if (linking) flags.insert(flags.end(), {"-L" + folder, "-Wl,-rpath," + folder});
  return flags;
}

}  // namespace ti::wrappers
