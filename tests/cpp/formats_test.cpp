#include "bellmanite/formats.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "assertions.hpp"
#include "base/random.hpp"
#include "bellmanite/problems.hpp"

namespace bellmanite::tests {
namespace {

using ::testing::ElementsAre;
/// By the ending of the name.
using Files = std::map<std::string, std::string>;

constexpr const char* kDrn = R"(// by hand
@type: MDP
@value_type: rational
@parameters

@placeholders
$half : 1/2
@reward_models
fuel wear
@nr_states
2
@nr_choices
4
@model
state 0 [1, 0.5] init "far away"
//[x=0]
	action go [2, 0]
		1 : 3/4
		0 : 2.5e-1
	action go [0, 0]
		0 : $half
		1 : $half
	action __NOLABEL__
		0 : 1
state 1 home
  action go [-1, 0]
    1 : 1
)";

constexpr const char* kPrism = R"(# Transitions (MDP)
3 3 4
0 0 2 0.25 go
0 0 1 3/4 go
0 1 0 1
1 0 2 1 go

# States
(x,b)
0:(-1,true)
1:(2,false)
2:(3,false)

# Labels
0="init" 1="goal"
1: 0
2: 1

# Reward structure "fuel"
# State rewards
3 2
0 1
2 5

# Reward structure "fuel"
# Transition rewards
3 3 2
0 0 1 4
0 0 2 4
)";

constexpr const char* kPomdp = R"(discount : 0.5 values: cost # a comment
states: a b c actions: 2 observations: dark light
start exclude: c
T: * identity
T:0:a uniform
T: 1 : * : c 1  T: 1 : a : a 0  T: 1 : b
0.25 0.75 0
T: 0 : c reset
O: * uniform  O: 1 : c 0.25 0.75
R: 1 : a : c : dark 100
R: * : * : * : * - 1
R: 1 : a : c : light 3
R: 0 : b  1 2 3 4 5 6
)";

/// The file's bytes are exactly as long as the text, so that a read past them is caught.
ModelFile read(const Files& files, const ReadOptions& options = {.underlying_mdp = true}) {
  std::vector<std::vector<char>> held;
  std::map<std::string, File> named;
  for (const auto& [ending, text] : files) {
    const std::vector<char>& bytes = held.emplace_back(text.begin(), text.end());
    named[ending] = {"m" + ending, {bytes.data(), bytes.size()}};
  }
  if (named.contains(".drn")) return read_drn(named[".drn"], options);
  if (named.contains(".mdp")) return read_cassandra(named[".mdp"], options);
  if (named.contains("P.bin")) return read_petsc(named["P.bin"], named["g.bin"]);
  ExplicitFiles all{named[".tra"]};
  for (const auto& [ending, file] : named) {
    if (ending == ".lab") all.labels = file;
    if (ending.ends_with("rew")) all.rewards.push_back({file, ending.starts_with(".s")});
  }
  return read_explicit(all, options);
}

std::vector<Files> written(const Mdp& mdp) {
  std::vector<Files> all(3);
  write_drn(mdp, [&](std::string_view piece) { all[0][".drn"] += piece; });
  write_cassandra(mdp, [&](std::string_view piece) { all[1][".mdp"] += piece; });
  write_prism_explicit(mdp, [&](std::string_view ending, std::string_view piece) {
    all[2][std::string(ending)] += piece;
  });
  return all;
}

std::string big_endian(std::initializer_list<std::uint32_t> words) {
  std::string bytes;
  for (const std::uint32_t word : words) {
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::vector<std::string> texts(const Labels& labels) {
  std::vector<std::string> all(labels.size());
  for (std::int32_t at = 0; at < labels.size(); ++at) all[at] = labels[at].text();
  return all;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(Formats, ReadsDrn) {
  const Mdp mdp = read({{".drn", kDrn}}).build();
  EXPECT_THAT(texts(mdp.actions()), ElementsAre("go", "go#2", "#1"));
  EXPECT_THAT(mdp.rewards("fuel"), ElementsAre(3, 1, 1, -1));
  EXPECT_THAT(mdp.rewards("wear"), ElementsAre(0.5, 0.5, 0.5, 0));
  EXPECT_THAT(mdp.to_arrays().probabilities, ElementsAre(0.25, 0.75, 0.5, 0.5, 1, 1));
  EXPECT_THAT(mdp.start(), ElementsAre(1, 0));
  EXPECT_THAT(mdp.state_sets().at("far away"), ElementsAre(0));
}

TEST(Formats, ReadsPrismsSectionsAndLetsADeadEndEarnItsReward) {
  const ModelFile file = read({{".tra", kPrism}});
  const Mdp mdp = file.build();
  EXPECT_THAT(mdp.rewards("fuel"), ElementsAre(5, 1, 0, 5));
  EXPECT_THAT(mdp.to_arrays().next_states, ElementsAre(1, 2, 0, 2, 2));
  EXPECT_THAT(mdp.start(), ElementsAre(0, 1, 0));
  EXPECT_THAT(mdp.state_sets().at("deadlock"), ElementsAre(2));
  EXPECT_THAT(file.extras.variables.at(0).values, ElementsAre(-1, 2, 3));
}

TEST(Formats, InCassandrasFormatTheLastStatementWins) {
  const ModelFile file = read({{".mdp", kPomdp}});
  const Mdp mdp = file.build();
  EXPECT_EQ(file.extras.discount, 0.5);
  EXPECT_TRUE(file.extras.minimize);
  EXPECT_THAT(mdp.to_arrays().next_states, ElementsAre(0, 1, 2, 2, 1, 0, 1, 0, 1, 2));
  EXPECT_THAT(mdp.rewards(), ElementsAre(-1, 0.25 * -1 + 0.75 * 3, 3.5, -1, -1, -1));
  EXPECT_THAT(mdp.start(), ElementsAre(0.5, 0.5, 0));
}

TEST(Formats, RefusesWithThePlaceAndTheCause) {
  const std::string head = "states: 100000 actions: 20 ";
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {".drn", replaced(kDrn, "MDP", "Markov Automaton"), "line 2: this is a Markov automaton"},
      {".drn", replaced(kDrn, "MDP", "POMDP"), "line 2: this is a POMDP"},
      {".drn", replaced(kDrn, "rational", "double-interval"), "an interval model"},
      {".drn", replaced(kDrn, "3/4", "[0.5, 1]"), "line 18: this is an interval model"},
      {".drn", replaced(kDrn, "@parameters\n", "@parameters\np q"), "a parametric model"},
      {".drn", replaced(kDrn, "\n2\n", "\n2000000000\n"), "has 2 states; is it cut short?"},
      {".drn", replaced(kDrn, "\n4\n", "\n3\n"), "@nr_choices is 3, but the file has 4"},
      {".drn", replaced(kDrn, "3/4", "0,75"), "line 18: expected the end of the line, not ',75'"},
      {".drn", replaced(kDrn, "1 : 1", "2 : 1"), "line 27: expected a next state below 2, not 2"},
      {".drn", replaced(kDrn, "home", "home [1]"), "rewards must come before its labels"},
      {".drn", replaced(kDrn, "    1 : 1\n", ""), "state 1, action go: probabilities sum to 0"},
      {".tra", replaced(kPrism, "(MDP)", "(IMDP)"), "an interval model"},
      {".tra", replaced(kPrism, "3 3 4", "3 3 5"), "line 2: the count of transitions is 5"},
      {".tra", replaced(kPrism, "0 0 1 4", "0 0 0 4"), "line 28: the model has no such"},
      {".tra", replaced(kPrism, "2: 1", "2: 7"), "the label 7 is not declared"},
      {".tra", "2 1 1\n0 0 1 east\n", "a labelled transition system"},
      {".tra", "2 1 1 1\n0 0 1 1 0\n", "a POMDP"},
      {".tra", "2000000000 1\n0 0 1\n", "too many for a file of 19 bytes"},
      {".tra", "mdp\n0 0 2000000000 1\n", "too many for a file"},
      {".tra", "dtmc\n1 1 1\n0 0 1\n", "line 3: the states and their choices must rise"},
      {".tra", "ma\n", "a Markov automaton"},
      {".mdp", kPomdp, "line 2: this is a POMDP"},
      {".mdp", "states: 2000000000 actions: 9", "the limit for a file of its size"},
      {".mdp", head + "T: * uniform", "the limit for a file of its size"},
      {".mdp", head + "T: 0\n0.5 0.5", "expected 10000000000 numbers, but found 2"},
      {".mdp", "states: a actions: 1\nT: 0 : b : a 1", "line 2: expected a state, not 'b'"},
  };
  for (const auto& bad : cases) {
    const Files files{{std::get<0>(bad), std::get<1>(bad)}};
    EXPECT_TRUE(refuses([&] { (void)read(files, {}).build(); }, std::get<2>(bad)))
        << std::get<2>(bad);
  }
}

TEST(Formats, AModelOfManyPiecesComesBackTheSameAtAnyThreadCount) {
  const Mdp mdp = problems::garnet({.num_states = 2500});
  const ModelArrays wanted = mdp.to_arrays();
  for (const Files& files : written(mdp)) {
    for (const int threads : {1, 3}) {
      const ModelFile file = read(files, {.threads = threads});
      EXPECT_EQ(file.arrays.actions, wanted.actions);
      EXPECT_EQ(file.arrays.next_states, wanted.next_states);
      EXPECT_EQ(file.arrays.probabilities, wanted.probabilities);
      EXPECT_TRUE(std::ranges::equal(file.build().rewards(), mdp.rewards()));
    }
  }
  EXPECT_GT(written(mdp)[0].at(".drn").size(), 1U << 20);
}

void mutate(std::string& text, detail::RandomStream& random) {
  constexpr const char* kWords[] = {"\n",
                                    " ",
                                    "0",
                                    "1",
                                    "7",
                                    "-",
                                    "*",
                                    ":",
                                    "#",
                                    "[",
                                    "]",
                                    ",",
                                    "\"",
                                    "/",
                                    "$",
                                    "\xC3",
                                    "nan",
                                    "inf",
                                    "1e999",
                                    "2147483647",
                                    "99999999999999999999",
                                    "state ",
                                    "action ",
                                    "esc__",
                                    "_",
                                    "uniform",
                                    "identity",
                                    "reset",
                                    "init",
                                    "__terminal__",
                                    "# bellmanite: lacks ",
                                    "{",
                                    "!"};
  const auto place = [&] { return random.below(static_cast<std::int32_t>(text.size()) + 1); };
  const std::int32_t at = place();
  const std::int32_t length = random.below(4) == 0 ? random.below(60) : random.below(3);
  switch (random.below(8)) {
    case 0:
      text.resize(at);
      break;
    case 1:
      text.erase(at, length);
      break;
    case 2:
      text.insert(at, text.substr(place(), length));
      break;
    case 3:
      text.replace(at, 1, 1, static_cast<char>(random.bits()));
      break;
    case 4:
      text.replace(at, 1, 1, static_cast<char>('0' + random.below(4)));
      break;
    default:
      text.replace(at, length % 3, kWords[random.below(std::ssize(kWords))]);
  }
}

// BELLMANITE_FUZZ_RUNS makes it longer.
TEST(Formats, AMutatedFileIsReadOrRefused) {
  constexpr std::uint32_t kOne = 0x3FF00000;
  std::vector<Files> seeds = written(problems::delivery_robot());
  for (Files& files : written(read({{".drn", kDrn}}).build())) seeds.push_back(std::move(files));
  seeds.push_back({{".drn", kDrn}});
  seeds.push_back({{".tra", kPrism}});
  seeds.push_back({{".mdp", kPomdp}});
  seeds.push_back({{".tra", "ctmc\n0 1 2\n0 2 3\n1 0 1\n"},
                   {".lab", "#DECLARATION\ninit up\n#END\n0 init\n2 up\n"},
                   {".state.rew", "0 1\n2 2\n"},
                   {".trans.rew", "0 2 1.5\n"}});
  seeds.push_back({{"P.bin", big_endian({1211216, 2, 2, 2, 1, 1, 1, 0, kOne, 0, kOne, 0})},
                   {"g.bin", big_endian({1211216, 2, 1, ~0U, kOne, 0, 0, 0})}});
  const char* asked = std::getenv("BELLMANITE_FUZZ_RUNS");
  const std::int64_t runs = asked == nullptr ? 10'000 : std::stoll(asked);
  detail::RandomStream random(runs);
  std::int64_t models = 0;
  for (std::int64_t run = 0; run < runs; ++run) {
    Files files = seeds[run % seeds.size()];
    for (int change = random.below(3); change >= 0; --change) {
      mutate(std::next(files.begin(), random.below(std::ssize(files)))->second, random);
    }
    std::optional<Mdp> mdp;
    try {
      mdp = read(files).build();
    } catch (const InputError&) {
      continue;
    }
    ++models;
    std::string text;
    write_drn(*mdp, [&](std::string_view piece) { text += piece; });
    ASSERT_EQ(read({{".drn", text}}).build().num_pairs(), mdp->num_pairs()) << text;
  }
  EXPECT_GT(models, runs / 50);
}

}  // namespace
}  // namespace bellmanite::tests
