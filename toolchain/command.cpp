#include "toolchain/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

namespace ti::toolchain {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Words values_of(const Words& flags, std::string_view prefix) {
  Words values;
  for (const std::string& flag : flags)
    if (flag.starts_with(prefix)) values.push_back(flag.substr(prefix.size()));
  return values;
}

Words split_words(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  char quote = 0;
  bool in_word = false;
  for (char c = 0; stream.get(c);) {
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == '\\' && stream.get(c))
      words.back() += c;
    else if (c == quote || (quote == 0 && (c == '"' || c == '\'')))
      quote = quote == 0 ? c : '\0';
    else
      words.back() += c;
  }
  return words;
}

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

std::string text_of_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

Answer ask(Words command, Errors errors) {
  Words variables = {std::string(asking_variable) + "=1"};
  for (char** each = environ; *each != nullptr; ++each) variables.emplace_back(*each);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, errors == Errors::kept ? STDOUT_FILENO : STDIN_FILENO,
                                   STDERR_FILENO);
  pid_t child = 0;
  int status = posix_spawnp(&child, command[0].c_str(), &actions, nullptr, pointers_to(command).data(),
                            pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Answer answer;
  char piece[1 << 14];
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], piece, sizeof piece))) > 0;)
    answer.text.append(piece, size);
  close(ends[0]);
  if (status == 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  answer.succeeded = status == 0;
  return answer;
}

void execute(Words command) {
  std::fflush(stdout);
  execvp(command[0].c_str(), pointers_to(command).data());
  throw std::runtime_error("cannot run " + command[0] + ": " + std::strerror(errno));
}

}  // namespace ti::toolchain
