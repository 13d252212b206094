#include "beamformer.hpp"

#include <algorithm>

#include "dispatch.hpp"
#include "require.hpp"

namespace usseg {

Beamformer::Beamformer(std::shared_ptr<const Spectrum> spectrum, SteeringTables steering,
                       std::shared_ptr<const Expansion> expansion)
    : spectrum_(std::move(spectrum)), expansion_(std::move(expansion)), tables_(std::move(steering)) {
  require(spectrum_ && expansion_, "a beamformer needs a spectrum and an expansion");
  const auto& [positions, starts, pairs, terms, centres, powers, directions] = tables_;
  const Index channels = spectrum_->channels(), bins = spectrum_->plan().bins, subbands = length(centres);
  require(length(positions) == 3 * channels, "each channel needs a position");
  require(length(starts) >= 2 && starts.front() == 0 && 2 * Index{starts.back()} == length(pairs) &&
              std::adjacent_find(starts.begin(), starts.end(), std::greater_equal<>()) == starts.end(),
          "the baselines do not divide the pairs");
  for (const Index channel : pairs) require(channel >= 0 && channel < channels, "a pair names no channel");
  require(subbands >= 1 && bins % (2 * subbands * kMaxLanes) == 0, "the sub-bands do not divide the bins");
  require(length(powers) == kMaxTerms * (kMaxTerms + 1) / 2 * (bins / subbands / 2),
          "the powers do not match the bins");
  require(length(terms) == length(starts) - 1 && std::is_sorted(terms.begin(), terms.end()),
          "the baselines are not sorted by their terms");
  for (const Index count : terms) {
    require(count >= 1 && count <= kMaxTerms, "a polynomial's length is out of range");
    moments_size_ += 2 * subbands * count;
  }
  moments_size_ = round_up(moments_size_, kMaxLanes);

  const Index given = length(directions) / 3, points = round_up(given, kPointTile);
  require(given == expansion_->nodes() || given == (expansion_->nodes() + 1) / 2,
          "the nodes do not match the directions");
  directions_.resize(3 * points);
  for (Index i = 0; i < 3 * given; ++i) directions_[i % 3 * points + i / 3] = directions[i];
  steering_ = {channels, positions.data(),  {length(starts) - 1, starts.data(), pairs.data(), terms.data()},
               subbands, centres.data(),    powers.data(),
               points,   directions_.data()};
}

void Beamformer::map(const Signal& block, float* out) const {
  spectrum_->check(block);
  const SpectrumPlan& band = spectrum_->plan();
  const Index spectra_size = 2 * band.padded_channels * band.bins;

  const Index scratch_size =
      std::max({spectrum_->scratch_size(), 3 * kPointTile * steering_.channels, expansion_->scratch_size()});
  float* scratch = thread_scratch(scratch_size + spectra_size + moments_size_ + 3 * steering_.points);
  float *spectra = scratch + scratch_size, *moments = spectra + spectra_size,
        *opposites = moments + moments_size_, *energies = opposites + steering_.points;

  const Kernels& run = kernels();
  kernels_for(block.channels).spectra(block, band, scratch, spectra);
  run.moments(spectra, band.bins, steering_, moments);
  run.steer(moments, steering_, scratch, energies, opposites);
  const Index steered = length(tables_.directions) / 3;
  std::reverse_copy(opposites, opposites + expansion_->nodes() - steered, energies + steered);
  expansion_->expand(energies, scratch, out);
}

}  // namespace usseg
