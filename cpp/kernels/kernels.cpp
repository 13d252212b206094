// Compiled once for each instruction set. Everything but the table has internal linkage.
#include "kernels/expand.hpp"
#include "kernels/lattice.hpp"
#include "kernels/ranging.hpp"
#include "kernels/samples.hpp"
#include "kernels/spectra.hpp"
#include "kernels/steering.hpp"

#define USSEG_QUOTE_TOKEN(name) #name
#define USSEG_QUOTE(name) USSEG_QUOTE_TOKEN(name)

namespace usseg::USSEG_SET {

extern const Kernels kKernels = {USSEG_QUOTE(USSEG_SET), copy,   bandpass, energy, spectra, moments, steer,
                                 steer_lattice,          expand, profile,  focus,  locate};

}  // namespace usseg::USSEG_SET
