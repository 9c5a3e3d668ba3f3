#pragma once

#include <memory>

#include "trace/text/survey.h"
#include "trace/trace.h"

namespace ti::text {

std::unique_ptr<Reader> make_reader(Survey& survey, Rank first, Rank end, Warnings& warnings);

}  // namespace ti::text
