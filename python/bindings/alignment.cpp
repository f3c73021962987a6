#include "bellmanite/sequences/alignment.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "bellmanite/sequences/fasta.hpp"
#include "bellmanite/sequences/pair_hmm.hpp"
#include "interruptible.hpp"
#include "topics.hpp"
#include "watch.hpp"

namespace bellmanite::python {
namespace {

using AlignmentFields = nb::typed<nb::tuple, double, int, int, int, int, nb::str, nb::str, nb::str>;

using AlignmentTexts = std::vector<std::string_view>;

struct AlignmentWatch {
  sequences::AlignmentProgress progress;
};

AlignmentFields to_python(const sequences::Alignment& found) {
  return nb::make_tuple(found.score, found.query_start, found.query_end, found.target_start,
                        found.target_end, found.cigar, found.aligned_query, found.aligned_target);
}

double to_python(double score) { return score; }

Output<double> to_python(std::vector<double> scores) { return hand_over(std::move(scores)); }

nb::typed<nb::list, AlignmentFields> to_python(const std::vector<sequences::Alignment>& found) {
  nb::typed<nb::list, AlignmentFields> all;
  for (const sequences::Alignment& one : found) all.append(to_python(one));
  return all;
}

/// A method on two sequences. Short ones are done before another thread could use the GIL.
template <class Class, class Result>
void def_on_pair(nb::class_<Class>& bound, const char* name,
                 Result (Class::*method)(std::string_view, std::string_view,
                                         const sequences::AlignmentProgress&) const) {
  bound.def(name, [method](const Class& self, std::string_view query, std::string_view target,
                           const Listener& listener) {
    constexpr std::size_t kShort = 512;
    if (query.size() + target.size() <= kShort) return to_python((self.*method)(query, target, {}));
    return to_python(watch(AlignmentWatch(), listener, [&](const AlignmentWatch& watched) {
      return (self.*method)(query, target, watched.progress);
    }));
  });
}

/// A method on one query or a list of them, and a list of targets.
template <class Queries, class Method>
void def_on_many(nb::class_<sequences::Aligner>& bound, const char* name, Method method) {
  bound.def(name, [method](const sequences::Aligner& self, const Queries& queries,
                           const AlignmentTexts& targets, const Listener& listener) {
    return to_python(watch(AlignmentWatch(), listener, [&](const AlignmentWatch& watched) {
      return (self.*method)(queries, targets, watched.progress);
    }));
  });
}

void bind_aligner(nb::module_& module) {
  using sequences::Aligner;
  using sequences::AlignmentMode;
  using sequences::FreeEnds;
  using Options = sequences::AlignmentOptions;

  nb::enum_<AlignmentMode>(module, "AlignmentMode")
      .value("GLOBAL", AlignmentMode::kGlobal)
      .value("LOCAL", AlignmentMode::kLocal)
      .value("SEMI_GLOBAL", AlignmentMode::kSemiGlobal);
  nb::class_<FreeEnds>(module, "FreeEnds").def(nb::init<bool, bool, bool, bool>());
  nb::class_<Options>(module, "AlignmentOptions")
      .def(nb::init<>())
      .def_rw("mode", &Options::mode)
      .def_rw("free_ends", &Options::free_ends)
      .def_rw("matrix", &Options::matrix)
      .def_rw("match", &Options::match)
      .def_rw("mismatch", &Options::mismatch)
      .def_rw("gap_open", &Options::gap_open)
      .def_rw("gap_extend", &Options::gap_extend)
      .def_rw("threads", &Options::threads)
      .def_prop_rw(
          "instruction_set", [](const Options& self) { return name_of(self.instruction_set); },
          [](Options& self, std::string_view name) {
            self.instruction_set = parse_instruction_set(name);
          });

  nb::class_<Aligner> aligner(module, "Aligner");
  aligner.def(nb::init<const Options&>());
  def_on_pair(aligner, "score", &Aligner::score);
  def_on_pair(aligner, "align", &Aligner::align);
  def_on_many<std::string_view>(aligner, "scores", &Aligner::scores);
  def_on_many<std::string_view>(aligner, "alignments", &Aligner::alignments);
  def_on_many<AlignmentTexts>(aligner, "pair_scores", &Aligner::pair_scores);
  def_on_many<AlignmentTexts>(aligner, "pair_alignments", &Aligner::pair_alignments);
}

void bind_pair_hmm(nb::module_& module) {
  using sequences::PairHmm;
  using Options = sequences::PairHmmOptions;

  nb::class_<Options>(module, "PairHmmOptions")
      .def(nb::init<>())
      .def_rw("letters", &Options::letters)
      .def_rw("emissions", &Options::emissions)
      .def_rw("identity", &Options::identity)
      .def_rw("background", &Options::background)
      .def_rw("gap_open", &Options::gap_open)
      .def_rw("gap_extend", &Options::gap_extend)
      .def_rw("end", &Options::end);
  nb::class_<PairHmm> model(module, "PairHmm");
  model.def(nb::init<const Options&>());
  def_on_pair(model, "log_likelihood", &PairHmm::log_likelihood);
  def_on_pair(model, "align", &PairHmm::align);
}

/// Headers come in any encoding.
nb::str header_text(const std::string& bytes) {
  PyObject* const text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

}  // namespace

void bind_alignment(nb::module_& module) {
  using sequences::SubstitutionMatrix;

  nb::class_<SubstitutionMatrix>(module, "SubstitutionMatrix")
      .def(nb::init<std::string, std::vector<double>>())
      .def_ro("letters", &SubstitutionMatrix::letters)
      .def_ro("scores", &SubstitutionMatrix::scores);
  module.def("blosum62", &sequences::blosum62);
  module.def("parse_substitution_matrix", [](const nb::bytes& text) {
    return sequences::parse_substitution_matrix({text.c_str(), text.size()});
  });
  module.def("parse_fasta", [](const nb::bytes& bytes) {
    const std::string_view text(bytes.c_str(), bytes.size());
    std::vector<sequences::FastaRecord> records = [&] {
      const Interruptible interruptible;
      return sequences::parse_fasta(text);
    }();
    nb::typed<nb::list, nb::typed<nb::tuple, nb::str, nb::str, nb::str>> all;
    for (sequences::FastaRecord& record : records) {
      all.append(nb::make_tuple(header_text(record.name), header_text(record.description),
                                std::string(std::move(record.sequence))));
    }
    return all;
  });
  bind_aligner(module);
  bind_pair_hmm(module);
}

}  // namespace bellmanite::python
