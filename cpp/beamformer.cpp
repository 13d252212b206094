#include "beamformer.hpp"

#include <algorithm>

#include "dispatch.hpp"
#include "require.hpp"

namespace usseg {

Beamformer::Beamformer(std::shared_ptr<const Spectrum> spectrum, SteeringTables steering,
                       const ExpansionTables& expansion)
    : spectrum_(std::move(spectrum)), tables_(std::move(steering)) {
  require(spectrum_ != nullptr, "a beamformer needs a spectrum");
  plan_steering();
  plan_expansion(expansion);
}

void Beamformer::plan_steering() {
  const auto& [positions, starts, pairs, terms, centres, powers, directions] = tables_;
  const Index channels = spectrum_->channels(), bins = spectrum_->plan().bins, subbands = length(centres);
  require(length(positions) == 3 * channels, "each channel needs a position");
  require(length(starts) >= 2 && starts.front() == 0 && 2 * Index{starts.back()} == length(pairs) &&
              std::adjacent_find(starts.begin(), starts.end(), std::greater_equal<>()) == starts.end(),
          "the baselines do not divide the pairs");
  for (const Index channel : pairs) require(channel >= 0 && channel < channels, "a pair names no channel");
  require(subbands >= 1 && bins % (subbands * kMaxLanes) == 0, "the sub-bands do not divide the bins");
  require(length(powers) == kMaxTerms * (kMaxTerms + 2) / 4 * (bins / subbands),
          "the powers do not match the bins");
  require(length(terms) == length(starts) - 1 && std::is_sorted(terms.begin(), terms.end()),
          "the baselines are not sorted by their terms");
  for (const Index count : terms) {
    require(count >= 2 && count <= kMaxTerms && count % 2 == 0, "a polynomial's length is out of range");
    moments_size_ += 2 * subbands * count;
  }
  moments_size_ = round_up(moments_size_, kMaxLanes);

  const Index points = round_up(length(directions) / 3, kPointTile);
  directions_.resize(3 * points);
  for (Index i = 0; i < length(directions) / 3 * 3; ++i) directions_[i % 3 * points + i / 3] = directions[i];
  steering_ = {channels, positions.data(),  {length(starts) - 1, starts.data(), pairs.data(), terms.data()},
               subbands, centres.data(),    powers.data(),
               points,   directions_.data()};
}

void Beamformer::plan_expansion(const ExpansionTables& tables) {
  constexpr Index kLargestSide = 1 << 16;
  const Index rows = tables.rows, columns = tables.columns, padded = round_up(columns, 2 * kMaxLanes);
  require(rows >= 1 && rows <= kLargestSide && columns >= 1 && columns <= kLargestSide,
          "the image size is out of range");
  const Index node_rows = length(tables.down) / rows, node_columns = length(tables.across) / columns;
  points_ = node_rows == 0 ? rows * columns : node_rows * node_columns;
  const Index given = length(tables_.directions) / 3;
  require(points_ > 0 && (given == points_ || given == (points_ + 1) / 2) && node_rows % kRowTile == 0,
          "the nodes do not match the directions");

  across_.resize(node_columns * padded);
  for (Index i = 0; i < columns * node_columns; ++i)
    across_[i % node_columns * padded + i / node_columns] = tables.across[i];
  down_.resize(round_up((rows + 1) / 2, kRowTile) * node_rows);
  for (Index row = 0; row < (rows + 1) / 2; ++row) {
    for (Index i = 0; i < node_rows / 2; ++i) {
      const float top = tables.down[row * node_rows + i], bottom = tables.down[(row + 1) * node_rows - 1 - i];
      down_[row * node_rows + 2 * i] = (top + bottom) / 2;
      down_[row * node_rows + 2 * i + 1] = (top - bottom) / 2;
    }
  }
  expansion_ = {rows, columns, padded, node_rows, node_columns, across_.data(), down_.data()};
}

void Beamformer::map(const Signal& block, float* out) const {
  spectrum_->check(block);
  const SpectrumPlan& band = spectrum_->plan();
  const Index spectra_size = 2 * band.padded_channels * band.bins;

  const Index scratch_size =
      std::max({spectrum_->scratch_size(), 2 * band.bins, 3 * kPointTile * steering_.channels,
                expansion_.node_rows * expansion_.padded_columns});
  float* scratch = thread_scratch(scratch_size + spectra_size + moments_size_ + 3 * steering_.points);
  float *spectra = scratch + scratch_size, *moments = spectra + spectra_size,
        *opposites = moments + moments_size_, *energies = opposites + steering_.points;

  const Kernels& run = kernels();
  run.spectra(block, band, scratch, spectra);
  run.moments(spectra, band.bins, steering_, scratch, moments);
  run.steer(moments, steering_, scratch, energies, opposites);
  const Index steered = length(tables_.directions) / 3;
  std::reverse_copy(opposites, opposites + points_ - steered, energies + steered);
  if (expansion_.node_rows == 0) {
    std::copy_n(energies, rows() * columns(), out);
  } else {
    run.expand(energies, expansion_, scratch, out);
  }
}

}  // namespace usseg
