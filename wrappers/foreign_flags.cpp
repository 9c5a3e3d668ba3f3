#include "wrappers/foreign_flags.h"

#include <algorithm>
#include <cstdio>

namespace ti::wrappers {
namespace {

// A correct program gives the same results with and without these. Each is the start of a flag.
constexpr char harmless_flags[] =
    // Optimisation
    "-faggressive- -falign- -fbranch- -fcaller-saves -fcode-hoisting -fconserve-stack -fcse- -fdce "
    "-fdefer-pop "
    "-fdevirtualize -fdse -fearly-inlining -fexpensive-opt -ffat-lto -fforward-propagate -ffrontend- -fgcse "
    "-fgraphite -fguess-branch -fif-conversion -findirect-inlining -finline -fipa- -fira- -fivopts -floop- "
    "-flto- -fmerge- -fmodulo-sched -fmove-loop -foptimize- -fpartial-inlining -fpeel- -fpeephole -fplt "
    "-fpredictive- -fprefetch- -frename-registers -freorder- -frerun- -fsched -fsel- "
    "-fsemantic-interposition "
    "-fshrink-wrap -fsimd-cost -fsplit- -fstdarg-opt -fstore-merging -fstrength-reduce -fstrict-aliasing "
    "-fthread-jumps -ftracer -ftree- -funroll- -funswitch- -fuse-linker-plugin -fvariable-expansion -fvect- "
    "-fversion-loops -fweb -fwhole-program -fdata-sections -ffunction-sections -fexternal-blas -fblas-matmul "
    "-funsafe- -ffinite- -fassociative-math -ftrapping-math -fmath-errno -fprotect-parens -fcx-limited-range "
    "-fcx-fortran-rules -mtune= -mprefer- -mavx256-split -maccumulate- -minline- -mfpmath=sse -m64 -pipe "
    "--param "
    // Diagnostics and checks
    "-fanalyzer -fbacktrace -fbounds-check -fcheck -fconcepts-diag -fdiagnostics- -fdump- -ffpe- "
    "-fmax-errors "
    "-fmessage-length -fopt-info -frange-check -fstack-clash -fstack-protector -fcf-protection "
    "-fvar-tracking "
    "-ffile-prefix-map -fdebug-prefix-map -ggdb -Og "
    // What flang allows anyway
    "-fallow- -ffree-line-length- -fdollar-ok -fcray-pointer -frecursive -fmax-stack-var-size -std=f "
    "-std=gnu "
    "-std=legacy -fall-intrinsics";

bool is_harmless(std::string flag) {
  if (flag.starts_with("-fno-")) flag.erase(2, 3);
  return std::ranges::any_of(toolchain::split_words(harmless_flags),
                             [&](const std::string& start) { return flag.starts_with(start); });
}

// Asking takes as long as a small compilation, so it is not done for what most commands have.
bool may_be_unknown(const std::string& flag, Driver driver) {
  for (const char* usual : {"-fPIC", "-fpic", "-fPIE", "-fopenmp", "-ffast-math", "-march=native"})
    if (flag == usual) return false;
  if (flag.starts_with("-f") || (flag.starts_with("-m") && flag != "-mllvm" && !flag.starts_with("-module-")))
    return true;
  return driver == Driver::flang && is_harmless(flag);
}

// Both drivers name each flag that they refuse, and only flang's front end knows the standards. The
// question includes linking, or -fuse-ld and its like would count as unused.
Words unknown_to(const Compiler& compiler, const Words& flags) {
  bool is_flang = compiler.driver == Driver::flang;
  std::string text = ask(compiler.command + flags + Words{"-###", "-x", is_flang ? "f95" : "c", "/dev/null"},
                         toolchain::Errors::kept)
                         .text;
  auto is_named = [&](const std::string& flag) {
    for (const char* complaint : {"unknown argument: '", "unknown argument '", "unsupported option '",
                                  "optimization flag '", "argument unused during compilation: '"})
      if (text.find(complaint + flag + "'") != std::string::npos) return true;
    size_t value = flag.find('=') + 1;
    return value != 0 && text.find("unsupported argument '" + flag.substr(value) + "' to option '" +
                                   flag.substr(0, value)) != std::string::npos;
  };
  Words unknown;
  for (const std::string& flag : flags)
    if (is_named(flag) || (is_flang && flag.starts_with("-std=") && flag != "-std=f2018"))
      unknown.push_back(flag);
  return unknown;
}

// What GCC 12 only warns about, and flags that only GCC warns with.
Words leniency(const Request& request) {
  Words flags = {"-Wno-unknown-warning-option"};
  if (std::ranges::count(request.passed, "-Werror") != 0) return flags;
  for (const char* name : {"implicit-function-declaration", "implicit-int", "int-conversion",
                           "incompatible-function-pointer-types", "c++11-narrowing", "register"})
    flags.push_back(std::string("-Wno-error=") + name);
  return flags;
}

// libtool does not know flang, so it leaves out -fPIC, and gives it the linker's flags as they are.
Words for_flang(const Words& words) {
  Words fitted = {"-fPIC"};
  for (const std::string& word : words) {
    bool is_for_linker =
        word == "-soname" || fitted.back() == "-Wl,-soname" || word.ends_with("-whole-archive");
    bool is_warning = word.starts_with("-W") && word != "-Werror" && word.find(',') == std::string::npos;
    if (!is_warning) fitted.push_back(is_for_linker && !word.starts_with("-Wl,") ? "-Wl," + word : word);
  }
  return fitted;
}

}  // namespace

void keep_to_own_mpi(const Toolchain& tools, Request& request) {
  auto is_foreign = [&](const std::filesystem::path& headers) {
    std::string family = toolchain::family_of(headers / "mpi.h");
    return !family.empty() && family != tools.mpi.family;
  };
  std::erase_if(request.passed, [&](const std::filesystem::path& word) {
    std::string name = word.filename();
    return word.is_absolute() && (name.starts_with("libmpi.") || name.starts_with("libmpi_")) &&
           is_foreign(word.parent_path() / "../include");
  });
  if (std::ranges::any_of(toolchain::values_of(request.passed, "-I"), is_foreign))
    request.passed = tools.mpi_command.compile_flags + request.passed;
}

void fit_flags(Toolchain& tools, Request& request) {
  if (!tools.is_llvm()) return;
  Driver driver = tools.compiler.driver;
  Words doubtful;
  for (const std::string& flag : request.flags)
    if (may_be_unknown(flag, driver)) doubtful.push_back(flag);
  Words unknown = doubtful.empty() ? Words{} : unknown_to(tools.compiler, doubtful);

  auto needed = std::ranges::find_if_not(unknown, is_harmless);
  const Words& own = tools.mpi_command.compiler;
  const char* language = std::string_view(wrapper_name) == "ticxx" ? "c++" : "c";
  if (needed != unknown.end() && driver == Driver::flang) {
    std::fprintf(stderr, "tifort: note: flang does not know %s; build the whole project with TICC_FC=%s\n",
                 needed->c_str(), own[0].c_str());
  } else if (needed != unknown.end() &&
             ask(own + unknown + Words{"-E", "-x", language, "/dev/null"}).succeeded) {
    std::fprintf(stderr, "%s: note: clang does not know %s, so %s takes its place, and no work is counted\n",
                 wrapper_name, needed->c_str(), own[0].c_str());
    tools.compiler = identify(own);
    return;
  }

  Words kept;
  bool is_parameter = false;
  for (const std::string& word : request.passed) {
    bool is_dropped = is_parameter || word.starts_with("--param") ||
                      (std::ranges::count(unknown, word) != 0 && is_harmless(word));
    is_parameter = word == "--param";
    if (!is_dropped) kept.push_back(word);
  }
  request.passed = driver == Driver::flang ? for_flang(kept) : leniency(request) + kept;
}

}  // namespace ti::wrappers
