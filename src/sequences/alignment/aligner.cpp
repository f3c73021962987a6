#include "bellmanite/sequences/alignment.hpp"
#include "sequences/alignment/many.hpp"
#include "sequences/alignment/pair.hpp"
#include "sequences/alignment/traceback.hpp"

namespace bellmanite::sequences {
namespace {

/// Calls work(crew), with none for a pair that takes about as long as setting one up.
template <class Work>
auto with_crew(std::string_view query, std::string_view target, int threads,
               const AlignmentProgress& progress, const Work& work) {
  constexpr double kFewCells = 1 << 20;
  const double cells = static_cast<double>(query.size()) * static_cast<double>(target.size());
  if (cells <= kFewCells) return work(nullptr);
  alignment::Crew crew(threads, progress, cells);
  return work(&crew);
}

}  // namespace

Aligner::Aligner(const AlignmentOptions& options)
    : scoring_(std::make_shared<const alignment::Scoring>(options)),
      threads_(detail::Team(options.threads).size()) {}

double Aligner::score(std::string_view query, std::string_view target,
                      const AlignmentProgress& progress) const {
  return with_crew(query, target, threads_, progress, [&](alignment::Crew* crew) {
    return alignment::best_score(*scoring_, query, target, crew);
  });
}

Alignment Aligner::align(std::string_view query, std::string_view target,
                         const AlignmentProgress& progress) const {
  return with_crew(query, target, threads_, progress, [&](alignment::Crew* crew) {
    return alignment::trace_back(*scoring_, query, target, crew);
  });
}

std::vector<double> Aligner::scores(std::string_view query,
                                    std::span<const std::string_view> targets,
                                    const AlignmentProgress& progress) const {
  return alignment::score_many(*scoring_, query, targets, threads_, progress);
}

std::vector<Alignment> Aligner::alignments(std::string_view query,
                                           std::span<const std::string_view> targets,
                                           const AlignmentProgress& progress) const {
  return alignment::align_many(*scoring_, query, targets, threads_, progress);
}

std::vector<double> Aligner::pair_scores(std::span<const std::string_view> queries,
                                         std::span<const std::string_view> targets,
                                         const AlignmentProgress& progress) const {
  return alignment::score_pairs(*scoring_, queries, targets, threads_, progress);
}

std::vector<Alignment> Aligner::pair_alignments(std::span<const std::string_view> queries,
                                                std::span<const std::string_view> targets,
                                                const AlignmentProgress& progress) const {
  return alignment::align_pairs(*scoring_, queries, targets, threads_, progress);
}

}  // namespace bellmanite::sequences
