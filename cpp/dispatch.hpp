// Chooses the kernels for this CPU.
#pragma once

#include <string>
#include <vector>

#include "kernels/api.hpp"

namespace usseg {

// The instruction sets that this CPU runs, fastest first.
std::vector<std::string> instruction_sets();
void use_instruction_set(const std::string& name);
const Kernels& kernels();
// For a kernel with one channel to a lane, where a half-empty vector is slower than a full, narrower one.
const Kernels& kernels_for(Index channels);

}  // namespace usseg
