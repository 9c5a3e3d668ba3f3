#include "wrappers/arguments.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>

namespace ti::wrappers {
namespace {

constexpr int max_response_depth = 16;
constexpr size_t max_spelled_out_words = 1000;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

bool takes_next_word(std::string_view flag) {
  return is_one_of(
      flag,
      {"-o",       "-x",        "-I",          "-L",       "-D",          "-U",           "-B",
       "-J",       "-T",        "-u",          "-z",       "-MF",         "-MT",          "-MQ",
       "-MJ",      "-include",  "-imacros",    "-isystem", "-iquote",     "-idirafter",   "-isysroot",
       "-iprefix", "-Xclang",   "-Xflang",     "-Xlinker", "-Xassembler", "-mllvm",       "-target",
       "--param",  "--sysroot", "-module-dir", "-arch",    "-rpath",      "-include-pch", "-Xpreprocessor",
       "-soname"});
}

bool stops_before_linking(std::string_view flag) {
  return is_one_of(flag, {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only", "--precompile", "--analyze"});
}

bool may_use_lines(std::string_view flag) {
  if (flag.starts_with("-g") || flag.starts_with("--debug") || flag.starts_with("--config")) return true;
  for (std::string_view part :
       {"-R", "-X", "-mllvm", "profil", "coverage", "stack-usage", "optimization-record", "plugin"})
    if (flag.starts_with('-') && flag.find(part) != std::string_view::npos) return true;
  return false;
}

// Open MPI's spellings and MPICH's.
std::string query_in(std::string_view flag) {
  if (flag.starts_with("--")) flag.remove_prefix(1);
  if (is_one_of(flag, {"-show", "-showme", "-link-info", "-link_info"})) return "all";
  if (is_one_of(flag, {"-compile-info", "-compile_info"})) return "compile-command";
  return std::string(flag.starts_with("-showme:") ? flag.substr(flag.find(':') + 1) : "");
}

std::string known_warning(const std::string& flag, const std::string& name) {
  std::string choices = "all";
  if (name == choices) return name;
  for (const char* known : {"buffer-size", "buffer-type", "buffer-sign", "buffer-alias", "negative-count",
                            "negative-tag", "null-buffer", "null-handle"}) {
    if (name == known) return name;
    choices.append(", ").append(known);
  }
  throw std::runtime_error("unknown warning in '" + flag + "'; the choices are " + choices);
}

class Parser {
 public:
  // Adds what is meant for the compiler to `passed`. True if that is every word as it stands.
  bool parse(const Words& words, Words& passed, int depth) {
    bool unchanged = true;
    for (const std::string& word : words) {
      std::error_code ignored;
      if (word.starts_with('@') && depth < max_response_depth &&
          std::filesystem::is_regular_file(word.substr(1), ignored)) {
        Words inner;
        size_t flags_before = request.flags.size();
        bool keeps_file =
            parse(toolchain::split_words(toolchain::text_of_file(word.substr(1))), inner, depth + 1);
        // A flag may yet have to be dropped for another compiler.
        keeps_file &= request.flags.size() == flags_before || inner.size() > max_spelled_out_words;
        if (keeps_file) inner = {word};
        passed.insert(passed.end(), inner.begin(), inner.end());
        unchanged &= keeps_file;
      } else if (!awaiting_.empty() || !take_own_flag(word)) {
        note(word);
        passed.push_back(word);
      } else {
        unchanged = false;
      }
    }
    return unchanged;
  }

  Request request;

 private:
  bool take_own_flag(const std::string& word) {
    if (std::string query = query_in(word); !query.empty()) {
      request.query = query;
      request.may_use_lines = true;  // Build systems add flags of their own to the answer.
    } else if (word == "--ti-count-work" || word == "--ti-no-count-work") {
      request.counting = word == "--ti-count-work" ? Counting::thorough : Counting::none;
    } else if (word.starts_with("--ti-")) {
      throw std::runtime_error("unknown option '" + word +
                               "'; did you mean '--ti-count-work' or '--ti-no-count-work'?");
    } else if (word.starts_with("-Wti-")) {
      request.pass_options.push_back("-ticc-warning=" + known_warning(word, word.substr(5)));
    } else if (word.starts_with("-Wno-ti-")) {
      request.pass_options.push_back("-ticc-warning=no-" + known_warning(word, word.substr(8)));
    } else {
      return false;
    }
    return true;
  }

  void note(const std::string& word) {
    request.may_use_lines |= may_use_lines(word);
    if (std::string flag = std::exchange(awaiting_, ""); !flag.empty()) {
      if (flag == "-x") language_ = word;
    } else if (takes_next_word(word)) {
      awaiting_ = word;
    } else if (word == "-" || !word.starts_with('-') || word.starts_with("-l")) {
      note_input(word);
    } else if (word.starts_with("-x")) {
      language_ = word.substr(2);
    } else {
      request.flags.push_back(word);
      request.links &= !stops_before_linking(word);
      request.uses_openmp |= word == "-fopenmp" || word == "-fopenmp=libomp";
    }
  }

  void note_input(const std::string& path) {
    request.has_input = true;
    bool by_name = language_.empty() || language_ == "none";
    request.only_headers &= by_name ? is_one_of(std::filesystem::path(path).extension().native(),
                                                {".h", ".hh", ".hpp", ".hxx", ".H"})
                                    : language_.ends_with("-header");
  }

  std::string awaiting_;  // The flag that the next word belongs to.
  std::string language_;
};

}  // namespace

Request parse_arguments(const Words& arguments) {
  Parser parser;
  parser.parse(arguments, parser.request.passed, 0);
  if (parser.request.has_input && parser.request.only_headers) parser.request.links = false;
  if (Counting counting = parser.request.counting; counting != Counting::usual)
    parser.request.pass_options.emplace_back(counting == Counting::none ? "-ticc-no-count"
                                                                        : "-ticc-count-work");
  return parser.request;
}

}  // namespace ti::wrappers
