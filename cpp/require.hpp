#pragma once

#include <stdexcept>

namespace usseg {

// Kernels trust their arguments, so everything that sizes a read or a write is checked on the way in.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

}  // namespace usseg
